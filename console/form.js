// The form: which of its fields suit the chosen capture, and what has been typed in them.

import { KINDS, PAIR_IMAGES } from "./capture.js";
import { byId } from "./verdict/dom.js";

/**
 * @import {Capture} from "./capture.js"
 * @import {Fields, Flash, Model} from "./types.js"
 */

export const form = /** @type {HTMLFormElement} */ (byId("form"));
const inputs = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);
/** The fields that describe one capture, and so must never carry over to the next. */
const ownInputs = inputs.filter(({ name }) => name !== "model" && name !== "operating_point");
const modelChoice = /** @type {HTMLSelectElement} */ (byId("model"));
/** More names of files that were left out would fill the form. */
const MOST_NAMES = 5;

/** @param {string | undefined} name */
export const inputNamed = (name) => inputs.find((input) => input.name === name);

/** @type {(from: HTMLInputElement[]) => Fields} */
const valuesOf = (from) =>
  Object.fromEntries(from.filter(({ disabled, value }) => !disabled && value).map(({ name, value }) => [name, value]));

/** The fields that suit the capture and have a value. */
export const typedFields = () => valuesOf(inputs);

/** @returns {Flash[]} The light that is typed, if one is. */
export function typedFlashes() {
  const { light_on_s, light_off_s } = typedFields();
  return light_on_s ? [{ on_s: Number(light_on_s), off_s: light_off_s ? Number(light_off_s) : null }] : [];
}

/** @param {Fields} fields */
export function fillFields(fields) {
  for (const input of ownInputs) input.value = fields[input.name] ?? input.value;
}

/** Empties the fields that describe a capture, and gives what they held. */
export function takeOwnFields() {
  const fields = valuesOf(ownInputs);
  for (const input of ownInputs) input.value = "";
  return fields;
}

/**
 * Moves the light to `on_s`, and keeps its length.
 * @param {number} on_s
 */
export function moveLight(on_s) {
  const [old] = typedFlashes();
  const spell = (/** @type {number} */ time_s) => String(Number(time_s.toFixed(3)));
  fillFields({ light_on_s: spell(on_s) });
  if (old?.off_s != null) fillFields({ light_off_s: spell(on_s + old.off_s - old.on_s) });
}

/**
 * Offers the models that suit `capture`, and the operating points that the service allows with the chosen one.
 * @type {(capture: Capture | undefined, models: Model[]) => void}
 */
export function offerModels(capture, models) {
  const suited = models.filter(({ kind }) => kind === KINDS[capture?.kind ?? "clip"].method);
  const fallback = capture?.fields?.model ?? suited.find(({ active }) => active)?.name;
  const { value } = modelChoice;
  const options = suited.map(
    ({ name, trained_on }) => new Option(`${name} (${trained_on} data)`, name, false, name === value),
  );
  modelChoice.replaceChildren(new Option(fallback ? `Default: ${fallback}` : "Default", ""), ...options);
  const points = suited.find(({ name }) => name === (modelChoice.value || fallback))?.suggested_points ?? [];
  byId("points").replaceChildren(...points.map((point) => new Option("", point)));
}

/**
 * Offers only the fields and the buttons that suit `capture`, and says how its files were understood.
 * @param {Capture | undefined} capture
 */
export function fitForm(capture) {
  const { kind = "clip", parts = [], leftOut = [], sample, hasOwnLight } = capture ?? {};
  for (const input of inputs) {
    input.disabled = !KINDS[kind].fields.includes(input.name);
    input.required = (input.name === "light_on_s" && !hasOwnLight) || (input.name === "fps" && kind === "frames");
  }
  const isOwnPair = kind === "pair" && !sample;
  const roles = /** @type {Record<string, string>} */ (PAIR_IMAGES);
  const lines = isOwnPair ? parts.map(([field, { name }]) => `${roles[field]}: ${name}`) : [];
  const more = leftOut.length > MOST_NAMES ? ` and ${leftOut.length - MOST_NAMES} more` : "";
  if (leftOut.length > 0) lines.push(`Left out: ${leftOut.slice(0, MOST_NAMES).join(", ")}${more}`);
  byId("chosen").textContent = lines.join("\n");
  byId("swap").hidden = !isOwnPair;
  byId("pages").hidden = !(kind === "image" && /\.tiff?$/i.test(parts[0][1].name));
  byId("check").hidden = kind === "image";
  byId("submit").textContent = kind === "image" ? "Inspect" : "Verify";
  for (const id of ["submit", "check"]) byId(id).toggleAttribute("disabled", !capture);
}
