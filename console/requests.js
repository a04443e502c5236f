// The calls that the console makes about a capture.

import { KINDS, severalImages } from "./capture.js";
import { call, hasStatus, messageOf } from "./service.js";

/**
 * @import {Capture, Part} from "./capture.js"
 * @import {Check, Fields, Inspection, Preview, Verdict} from "./types.js"
 */

/** The fields that a check does not take. */
const VERDICT_ONLY = ["model", "operating_point", "light_off_s", "distance_mm"];

/** @type {(route: string, fields: Fields, parts: Part[], signal: AbortSignal) => Promise<any>} */
function postForm(route, fields, parts, signal) {
  const body = new FormData();
  // Text goes first, which lets the service skip frames outside the window.
  for (const [name, value] of [...Object.entries(fields), ...parts]) body.append(name, value);
  return call(route, { method: "POST", body, signal });
}

/** @type {(capture: Capture, fields: Fields, signal: AbortSignal) => Promise<any>} */
function send({ kind, parts }, fields, signal) {
  const { route } = KINDS[kind];
  if (kind !== "csv" && kind !== "json") return postForm(route, fields, parts, signal);
  const headers = { "Content-Type": kind === "csv" ? "text/csv" : "application/json" };
  return call(`${route}?${new URLSearchParams(fields)}`, { method: "POST", headers, body: parts[0][1], signal });
}

/**
 * The images at `indices`, converted by the service: browsers cannot show TIFF, PGM or most video.
 * @type {(capture: Capture, fields: Fields, indices: number[], signal: AbortSignal) => Promise<Preview[]>}
 */
async function previews({ kind, parts }, { width, height }, indices, signal) {
  /** @type {(fields: Fields, part: Part) => Promise<Preview[]>} */
  const preview = (fields, part) =>
    postForm("v1/preview", { ...fields, ...(width && { width, height }) }, [part], signal);
  if (kind === "clip" && indices.length > 0) return preview({ frames: indices.join() }, parts[0]);
  return Promise.all(indices.map(async (index) => ({ ...(await preview({}, ["image", parts[index][1]]))[0], index })));
}

/** @type {(capture: Capture, fields: Fields, signal: AbortSignal) => Promise<[Inspection, Preview[]]>} */
export const inspect = (capture, fields, signal) =>
  Promise.all([send(capture, fields, signal), previews(capture, fields, [0], signal)]);

/** @type {(capture: Capture, fields: Fields, signal: AbortSignal) => Promise<Check>} */
export function check({ parts }, fields, signal) {
  const taken = Object.entries(fields).filter(([name]) => !VERDICT_ONLY.includes(name));
  return postForm("v1/check", Object.fromEntries(taken), parts, signal);
}

/**
 * The verdict, with as many of its measurements and pictures as this key may see. `caveats` say what is missing.
 * @type {(capture: Capture, fields: Fields, signal: AbortSignal) =>
 *   Promise<{verdict: Verdict, images?: Preview[], check?: Check, caveats: string[]}>}
 */
export async function verify(capture, fields, signal) {
  /** @type {Verdict} */
  let verdict;
  try {
    verdict = await send(capture, { ...fields, detail: "true" }, signal);
  } catch (error) {
    if (!(hasStatus(error, 401, 403) && error.body.field === "detail")) throw error;
    const caveats = ["The explanation, the plot and the pictures need the admin key."];
    return { verdict: await send(capture, fields, signal), caveats };
  }
  const { detail } = verdict;
  const isReflex = detail !== undefined && "trace" in detail;
  const judgedPair = isReflex ? 0 : (detail?.chosen_pair ?? 0);
  const shown = isReflex ? detail.telling_frames : [2 * judgedPair, 2 * judgedPair + 1];
  /** @type {string[]} */
  const caveats = [];
  // The verdict stands even where the operator has closed the routes that illustrate it.
  const without = (/** @type {string} */ lack) => (/** @type {unknown} */ error) => {
    signal.throwIfAborted();
    caveats.push(`${lack}: ${messageOf(error)}`);
    return undefined;
  };
  const [images, checked] = await Promise.all([
    previews(capture, fields, shown, signal).catch(without("No pictures")),
    isReflex && !capture.hasOwnLight
      ? check(capture, fields, signal).catch(without("Only what was judged is plotted"))
      : undefined,
  ]);
  return { verdict, images, check: checked, caveats };
}

/**
 * The simulated sample that `placeholder` names, with its files and its timing.
 * @type {(placeholder: Capture, signal: AbortSignal) => Promise<Capture>}
 */
export async function fetchSample({ sample, title }, signal) {
  /** @type {{fields: Fields, images: Preview[]}} */
  const { fields, images } = await call(`v1/samples/${sample}`, { signal });
  const files = images.map(async ({ url, index }) => new File([await (await fetch(url)).blob()], `${index}.png`));
  return { ...severalImages(await Promise.all(files)), title, fields, sample };
}
