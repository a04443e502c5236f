// Works out what kind of capture some files are. Names choose only the call: the service reads each file's content.

import { tarOf } from "./tar.js";

/**
 * @import {Fields} from "./types.js"
 * @typedef {[field: string, file: File]} Part
 * @typedef {object} Capture
 * @property {keyof typeof KINDS} kind
 * @property {string} title
 * @property {Part[]} parts Its files, each with the field that it is sent as.
 * @property {Fields} [fields] The values that it brings itself.
 * @property {boolean} [hasOwnLight] Whether it may say when the light came, in a way that the form cannot show.
 * @property {string[]} [leftOut] The names of the files that came with it, and are no part of it.
 * @property {string} [sample] The name of the simulated sample that it is.
 */

const JUDGING = ["model", "operating_point"];
const LIGHT = ["light_on_s", "light_off_s"];
const PIXELS = ["width", "height"];
const COLUMNS = ["time_column", "size_column", "rows", "time_unit", "size_is"];
/**
 * For each kind of capture: its route, its kind of model, and the fields that it takes.
 * @satisfies {Record<string, {route: string, method: string, fields: string[]}>}
 */
export const KINDS = {
  clip: { route: "v1/verify/sequence", method: "reflex", fields: [...LIGHT, "fps", ...PIXELS, ...JUDGING] },
  frames: { route: "v1/verify/sequence", method: "reflex", fields: [...LIGHT, "fps", ...PIXELS, ...JUDGING] },
  csv: { route: "v1/verify/trace", method: "reflex", fields: [...LIGHT, ...COLUMNS, ...JUDGING] },
  json: { route: "v1/verify/trace", method: "reflex", fields: [...LIGHT, "size_is", ...JUDGING] },
  pair: { route: "v1/verify/pair", method: "pair", fields: ["distance_mm", ...PIXELS, ...JUDGING] },
  image: { route: "v1/inspect", method: "", fields: PIXELS },
};
/** The images of a pair in the order of their fields, and what each shows. */
export const PAIR_IMAGES = {
  center: "Centre-lit",
  side: "Side-lit",
  center2: "Centre-lit, second",
  side2: "Side-lit, second",
  z_on: "Z-IR beam on",
  z_off: "Z-IR beam off",
};
const PAIR_FIELDS = Object.keys(PAIR_IMAGES);
const IMAGE_NAME = /\.(png|bmp|jpe?g|tiff?|p[gpn]m|jp2|j2k|iso\d*)$/i;
/** A name that ends with a decimal, as `0.067.png` does, may be the frame's time. */
const DECIMAL_NAME = /\d\.\d+\D*\.\w+$/;
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/** @param {File} file */
const extensionOf = ({ name }) => /\.[a-z]\w*$/i.exec(name)?.[0].toLowerCase() ?? "";

/**
 * The images among `files` or, where most have another extension, as raw frames do, those that have it.
 * @param {File[]} files
 */
function framesAmong(files) {
  const visible = files.filter(({ name }) => !name.startsWith("."));
  const groups = Map.groupBy(visible, (file) => (IMAGE_NAME.test(file.name) ? "image" : extensionOf(file)));
  return [...groups.values()].reduce(
    (most, group) => (group.length > most.length ? group : most),
    groups.get("image") ?? [],
  );
}

/**
 * The parts of a pair: by their names where each says what it is, as `eye_center2.png` does, and otherwise in order.
 * No sequence has as few frames as a pair has images.
 * @type {(files: File[]) => Part[] | null}
 */
function pairParts(files) {
  if (files.length > PAIR_FIELDS.length) return null;
  const stemOf = (/** @type {File} */ { name }) =>
    name
      .toLowerCase()
      .replace(/\.\w+$/, "")
      .replace("centre", "center")
      .replaceAll("-", "_");
  const named = PAIR_FIELDS.flatMap((field) => {
    const file = files.find((file) => stemOf(file).endsWith(field));
    return file ? [/** @type {Part} */ ([field, file])] : [];
  });
  if (named.length === files.length) return named;
  return files.length % 2 === 0 ? files.map((file, index) => [PAIR_FIELDS[index], file]) : null;
}

/**
 * A JSON trace, with its light moved to the form so that it can be seen and changed. A file that the browser cannot
 * parse is sent as it is, for the service to read or refuse.
 * @type {(file: File) => Promise<Capture>}
 */
async function jsonTrace(file) {
  const trace = await new Response(file).json().catch(() => null);
  /** @type {Capture} */
  const capture = { kind: "json", title: file.name, parts: [["clip", file]] };
  if (!trace || trace.challenge) return { ...capture, hasOwnLight: true };
  const lights = LIGHT.filter((name) => typeof trace[name] === "number");
  if (lights.length === 0) return capture;
  const rest = Object.fromEntries(Object.entries(trace).filter(([name]) => !lights.includes(name)));
  const fields = Object.fromEntries(lights.map((name) => [name, String(trace[name])]));
  return { ...capture, fields, parts: [["clip", new File([JSON.stringify(rest)], file.name)]] };
}

/** @type {(file: File) => Promise<Capture>} */
async function oneFile(file) {
  const { name } = file;
  if (/\.json$/i.test(name)) return jsonTrace(file);
  if (IMAGE_NAME.test(name)) return { kind: "image", title: name, parts: [["image", file]] };
  return { kind: /\.(csv|tsv|txt)$/i.test(name) ? "csv" : "clip", title: name, parts: [["clip", file]] };
}

/** @type {(files: File[]) => Capture} */
export function severalImages(files) {
  const parts = pairParts(files);
  if (parts) return { kind: "pair", title: files.map(({ name }) => name).join(", "), parts };
  const title = `${files.length} frames, ${files[0].name} to ${files[files.length - 1].name}`;
  // The service reads order and times from such names, but only in an archive.
  if (files.some(({ name }) => DECIMAL_NAME.test(name)))
    return { kind: "clip", title: `${files.length} frames`, parts: [["clip", tarOf(files)]] };
  return { kind: "frames", title, parts: files.map((file) => ["frame", file]) };
}

/** @type {(files: File[]) => Promise<Capture>} */
export async function captureOf(files) {
  const sorted = [...files].sort((a, b) => NATURAL_ORDER.compare(a.name, b.name));
  const kept = sorted.length === 1 ? sorted : framesAmong(sorted);
  if (kept.length === 0) throw new Error("There is no file to judge here. A folder must hold the frames itself.");
  const capture = kept.length === 1 ? await oneFile(kept[0]) : severalImages(kept);
  const isKept = new Set(kept);
  return { ...capture, leftOut: sorted.filter((file) => !isKept.has(file)).map(({ name }) => name) };
}

/**
 * The same pair with each centre-lit image and its side-lit one exchanged.
 * @type {(capture: Capture) => Capture}
 */
export function swapped(capture) {
  const files = new Map(capture.parts);
  /** @type {Record<string, string>} */
  const partners = { center: "side", side: "center", center2: "side2", side2: "center2" };
  return { ...capture, parts: capture.parts.map(([field, file]) => [field, files.get(partners[field]) ?? file]) };
}

/**
 * The name of the file that an error's `field` and `frame` point to, if they point to one.
 * @type {(capture: Capture, field?: string, frame?: number) => string | undefined}
 */
export function fileAtFault({ kind, parts }, field, frame) {
  if (kind === "frames") return frame === undefined ? undefined : parts[frame]?.[1].name;
  return parts.find(([name]) => name === field)?.[1].name;
}
