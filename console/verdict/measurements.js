// Shows what was measured on a capture: its plot, its pictures and its numbers.

import { charts } from "./chart.js";
import { folded, note } from "./dom.js";
import { numberList, seconds } from "./numbers.js";
import { gallery } from "./pictures.js";

/**
 * @import {Check, Child, PairDetail, PickLight, Preview, ReflexDetail} from "../types.js"
 * @typedef {object} Extras What is shown beside a verdict's own fields.
 * @property {Preview[]} [images] A sequence's telling frames, or a pair's images in the order centre, side.
 * @property {Check | null} [check] A check of the same capture, whose trace covers all of it.
 * @property {PickLight} [pickLight]
 */

/** @type {(detail: ReflexDetail, extras: Extras) => Child[]} */
export function reflexMeasurements(detail, { images = [], check, pickLight }) {
  const { explanation, flashes, goodness_of_fit, parameters, features, tissue } = detail;
  const views = images.map((image) => {
    const eye = detail.frames.find(({ index }) => index === image.index);
    const arrows = image.index === tissue?.narrow_frame ? tissue.arrows : [];
    return { image, eye, arrows, caption: `Frame ${image.index}${eye ? ` at ${seconds(eye.t_s)}` : ""}` };
  });
  // With no readings, the fitted curve describes only noise.
  const fitted = explanation.readings.length > 0 ? detail.fitted : null;
  const iris = tissue && { seen_share: tissue.seen_share, followed_share: tissue.followed_share };
  return [
    charts({ trace: check?.trace ?? detail.trace, fitted, flashes, reflexes: check?.reflexes, pickLight }),
    gallery(views),
    views.some(({ arrows }) => arrows.length > 0) &&
      note(
        "On the last frame, each line runs from where a part of the iris was to the dot where it is. " +
          "Blue parts moved as living tissue does, and pink ones did not.",
      ),
    folded(
      "Measurements",
      numberList("Kohn–Clynes fit", parameters && { ...parameters, goodness_of_fit: goodness_of_fit ?? 0 }),
      numberList("Features", features),
      numberList("Iris", iris),
    ),
  ];
}

/** @type {(detail: PairDetail | undefined, extras: Extras) => Child[]} */
export function pairMeasurements(detail, { images = [] }) {
  const judged = images.filter(({ index }) => !detail || Math.floor(index / 2) === detail.chosen_pair);
  const views = judged.map((image) => ({
    image,
    eye: [detail?.center, detail?.side][image.index % 2],
    caption: ["Centre-lit", "Side-lit"][image.index % 2] + (image.index < 2 ? "" : ", second pair"),
  }));
  return [
    gallery(views),
    detail &&
      folded(
        "Measurements",
        numberList("Features", detail.features),
        numberList("Quality of the centre-lit image", detail.center.quality),
        numberList("Quality of the side-lit image", detail.side.quality),
      ),
  ];
}
