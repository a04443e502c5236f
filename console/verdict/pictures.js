// Shows images of an eye under what was measured on them.

import { html, legend, svg } from "./dom.js";

/**
 * @import {Arrow, Eye, Point, Preview} from "../types.js"
 * @typedef {{image: Preview, caption: string, eye?: Eye, arrows?: Arrow[]}} View
 */

/** Pictures are cropped to this many iris radii from the centre, so that the Purkinje points can be told apart. */
const CROP_RADII = 1.3;
/** The radius of the ring around a Purkinje point, as a share of the picture's width. */
const MARKER_RADIUS = 0.02;

/**
 * One image under its circles and Purkinje points.
 * @param {View} view
 * @param {number} reach_px How far from the iris's centre to show.
 */
function picture({ image: { url, width, height }, caption, eye = {}, arrows = [] }, reach_px) {
  // Measurements put (0, 0) at the centre of the top-left pixel, half a pixel inside the image's corner.
  const whole = { x: -0.5, y: -0.5, width, height };
  const { iris, pupil, purkinje } = eye;
  const box = iris ? [iris.x - reach_px, iris.y - reach_px, 2 * reach_px, 2 * reach_px] : Object.values(whole);
  const marker = (/** @type {Point | null | undefined} */ point) => point && { ...point, r: MARKER_RADIUS * box[2] };
  const marks = Object.entries({ iris, pupil, p1: marker(purkinje?.p1), p4: marker(purkinje?.p4) }).map(
    ([kind, circle]) => circle && svg("circle", { class: kind, cx: circle.x, cy: circle.y, r: circle.r }),
  );
  const motion = arrows.flatMap(({ from, to, followed }) => {
    const stroke = `var(--${followed ? "pupil" : "p4"})`;
    const line = { stroke, "stroke-linecap": "round", "vector-effect": "non-scaling-stroke" };
    return [
      svg("path", { ...line, class: "arrow", "stroke-width": 2, d: `M${from.x} ${from.y}L${to.x} ${to.y}` }),
      svg("path", { ...line, "stroke-width": 6, d: `M${to.x} ${to.y}h0` }),
    ];
  });
  const image = svg("image", { href: url, preserveAspectRatio: "none", ...whole });
  const drawing = svg(
    "svg",
    { viewBox: box.join(" "), role: "img", "aria-label": caption },
    image,
    ...marks,
    ...motion,
  );
  return html("figure", {}, drawing, html("figcaption", { class: "note" }, caption));
}

/** @param {View[]} views They share one scale, so that an iris that recedes is seen to shrink. */
export function gallery(views) {
  if (views.length === 0) return null;
  const reach_px = CROP_RADII * Math.max(...views.map(({ eye }) => eye?.iris?.r ?? 0));
  const pictures = html("div", { class: "pictures" }, ...views.map((view) => picture(view, reach_px)));
  /** @type {(label: string, find: (eye: Eye) => unknown) => string | false} */
  const ifShown = (label, find) => views.some(({ eye }) => eye && find(eye)) && label;
  const key = legend({
    pupil: ifShown("Pupil", (eye) => eye.pupil),
    iris: ifShown("Iris", (eye) => eye.iris),
    p1: ifShown("Reflection on the cornea (first Purkinje image)", (eye) => eye.purkinje?.p1),
    p4: ifShown("Reflection from the lens (fourth)", (eye) => eye.purkinje?.p4),
  });
  return html("div", {}, pictures, key);
}
