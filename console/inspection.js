// Shows what was measured on one image.

import { banner, facts, html, stack } from "./verdict/dom.js";
import { numberList, rounded } from "./verdict/numbers.js";
import { gallery } from "./verdict/pictures.js";

/** @import {Circle, Inspection, Point, Preview} from "./types.js" */

/** @param {Point | Circle | null | undefined} found */
function where(found) {
  if (!found) return "not found";
  return `${rounded(found.x)}, ${rounded(found.y)}${"r" in found ? `; radius ${rounded(found.r)}` : ""}`;
}

/** @type {(eye: Inspection, images: Preview[]) => Element} */
export const inspectionView = (eye, images) =>
  stack(
    banner(
      "",
      eye.pupil ? "Eye found" : "No eye found",
      html("p", {}, "One image cannot show whether an eye is alive. Send a clip or a pair for a verdict."),
    ),
    gallery(images.map((image) => ({ image, eye, caption: `${image.width} × ${image.height} pixels` }))),
    facts({
      Pupil: where(eye.pupil),
      Iris: where(eye.iris),
      "First Purkinje image": where(eye.purkinje?.p1),
      "Fourth Purkinje image": where(eye.purkinje?.p4),
    }),
    numberList("Quality", eye.quality),
  );
