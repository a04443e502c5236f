// Turns the form into calls to the service. `render.js` draws the answers.

import { findRecords, renderRecords, titleOfRecord } from "./records.js";
import { badge, html, note, renderInspection, renderModels, renderVerdict } from "./render.js";

/**
 * @import {Model, Preview, Verdict} from "./render.js"
 * @typedef {Record<string, string>} Fields
 * @typedef {[field: string, file: File]} Part
 * @typedef {{kind: keyof typeof KINDS, files: File[], sample?: {title: string, fields: Fields}}} Capture
 */

const JUDGING = ["model", "operating_point"];
const LIGHT = ["light_on_s", "light_off_s"];
const SEQUENCE = { route: "v1/verify/sequence", method: "reflex", fields: [...LIGHT, "fps", ...JUDGING] };
const TRACE = { route: "v1/verify/trace", method: "reflex", fields: [...LIGHT, ...JUDGING] };
/**
 * For each kind of capture: its route, its kind of model, the fields that it takes and needs, and its files' fields.
 * A video may state its own rate, and a JSON trace its own light.
 * @satisfies {Record<string, {route: string, method: string, fields: string[], needs: string[], parts: string[]}>}
 */
const KINDS = {
  clip: { ...SEQUENCE, needs: ["light_on_s"], parts: ["clip"] },
  frames: { ...SEQUENCE, needs: ["light_on_s", "fps"], parts: ["frame"] },
  csv: { ...TRACE, needs: ["light_on_s"], parts: [] },
  json: { ...TRACE, needs: [], parts: [] },
  pair: {
    route: "v1/verify/pair",
    method: "pair",
    fields: ["distance_mm", ...JUDGING],
    needs: [],
    parts: ["center", "side"],
  },
  image: { route: "v1/inspect", method: "", fields: [], needs: [], parts: ["image"] },
};
const IMAGE_NAME = /\.(png|bmp|jpe?g|tiff?|p[gpn]m|jp2|j2k|iso\d*)$/i;
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (byId("form"));
const picker = /** @type {HTMLInputElement} */ (byId("files"));
const key = /** @type {HTMLInputElement} */ (byId("key"));
const modelChoice = /** @type {HTMLSelectElement} */ (byId("model"));
const sought = /** @type {HTMLInputElement} */ (byId("sought"));
const inputs = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);

/** @type {Capture | undefined} */
let chosen;
/** @type {Model[]} */
let models = [];
let running = new AbortController();
let searching = new AbortController();

/** An RFC 9457 error from the service. */
class Problem extends Error {
  /** @param {{status: number, detail: string, code?: string, field?: string, frame?: number, request_id?: string}} body */
  constructor(body) {
    super(body.detail);
    this.body = body;
  }
}

/**
 * @param {string} route
 * @param {RequestInit} request
 * @returns {Promise<any>} The answer's JSON.
 */
async function call(route, request = {}) {
  const headers = new Headers(request.headers);
  if (key.value.trim()) headers.set("Authorization", `Bearer ${key.value.trim()}`);
  const response = await fetch(route, { ...request, headers }).catch((cause) => {
    throw new Error("The service cannot be reached, or a file can no longer be read.", { cause });
  });
  if (response.ok) return response.json();
  // A proxy's own errors are not problem details.
  const body = await response.json().catch(() => ({}));
  throw new Problem({ detail: "The request was refused.", ...body, status: response.status });
}

/**
 * Text goes first, which lets the service skip frames outside the window.
 * @param {Fields} fields
 * @param {Part[]} parts
 */
function multipart(fields, parts) {
  const body = new FormData();
  for (const [name, value] of [...Object.entries(fields), ...parts]) body.append(name, value);
  return body;
}

/** @type {(capture: Capture, fields: Fields, signal: AbortSignal) => Promise<any>} */
function send({ kind, files }, fields, signal) {
  const { route, parts } = KINDS[kind];
  if (parts.length === 0) {
    const headers = { "Content-Type": kind === "csv" ? "text/csv" : "application/json" };
    return call(`${route}?${new URLSearchParams(fields)}`, { method: "POST", headers, body: files[0], signal });
  }
  const body = multipart(
    fields,
    files.map((file, index) => [parts[index % parts.length], file]),
  );
  return call(route, { method: "POST", body, signal });
}

/**
 * The images at `indices`, converted by the service: browsers cannot show TIFF, PGM or most video.
 * @type {(capture: Capture, indices: number[], signal: AbortSignal) => Promise<Preview[]>}
 */
async function previews({ kind, files }, indices, signal) {
  /** @type {(query: string, part: Part) => Promise<Preview[]>} */
  const preview = (query, part) => call(`v1/preview${query}`, { method: "POST", body: multipart({}, [part]), signal });
  if (kind === "clip" && indices.length > 0) return preview(`?frames=${indices}`, ["clip", files[0]]);
  return Promise.all(indices.map(async (index) => ({ ...(await preview("", ["image", files[index]]))[0], index })));
}

/** @type {(capture: Capture, signal: AbortSignal) => Promise<string>} */
async function inspect(capture, signal) {
  const [eye, images] = await Promise.all([send(capture, {}, signal), previews(capture, [0], signal)]);
  renderInspection(byId("result"), eye, images);
  return "Inspected.";
}

/** @type {(capture: Capture, signal: AbortSignal) => Promise<string>} */
async function verify(capture, signal) {
  const typed = inputs.filter((input) => !input.disabled && input.value).map((input) => [input.name, input.value]);
  const fields = { ...capture.sample?.fields, ...Object.fromEntries(typed) };
  let caveat = "";
  /** @type {Verdict} */
  const verdict = await send(capture, { ...fields, detail: "true" }, signal).catch((error) => {
    if (!(error instanceof Problem && [401, 403].includes(error.body.status) && error.body.field === "detail"))
      throw error;
    caveat = "Pictures and measurements need the admin key.";
    return send(capture, fields, signal);
  });
  const { detail } = verdict;
  const telling = detail && "trace" in detail ? detail.telling_frames : [];
  // The verdict stands even where the operator has closed the route that makes pictures.
  const images = await previews(capture, capture.kind === "pair" && !caveat ? [0, 1] : telling, signal).catch(
    (error) => {
      signal.throwIfAborted();
      caveat = `No pictures: ${error.message}`;
      return [];
    },
  );
  renderVerdict(byId("result"), verdict, images);
  loadRecords();
  return `Verdict: ${verdict.verdict}. ${caveat}`;
}

/** @param {unknown} error */
function showProblem(error) {
  const { status, code, field, frame, request_id } = error instanceof Problem ? error.body : {};
  const labelled = Object.entries({ status, code, field, frame, request: request_id });
  const particulars = labelled.filter(([, value]) => value != null).map((entry) => entry.join(" "));
  const message = error instanceof Error ? error.message : String(error);
  byId("problem").replaceChildren(
    html("div", { class: "banner" }, html("h3", {}, "Error"), html("p", {}, message), note(particulars.join(" · "))),
  );
  const culprit = status === 401 ? key : inputs.find(({ name }) => name === field);
  culprit?.setAttribute("aria-invalid", "true");
}

/**
 * Clears the result and drops any work in progress, so that an answer is never shown under another capture's name.
 * @param {string} title
 * @param {boolean} isSimulated
 * @param {string} status
 */
function begin(title, isSimulated, status) {
  running.abort();
  running = new AbortController();
  byId("subject").replaceChildren(title, " ", isSimulated ? badge("simulated") : "");
  byId("status").textContent = status;
  for (const id of ["problem", "result"]) byId(id).replaceChildren();
  for (const input of [...inputs, key]) input.removeAttribute("aria-invalid");
}

/** @param {(signal: AbortSignal) => Promise<string>} work Gives the status to show when it is done. */
async function run(work) {
  const { signal } = running;
  const status = await work(signal).catch((error) => {
    if (!signal.aborted) showProblem(error);
    return "";
  });
  if (signal.aborted) return;
  byId("status").textContent = status;
  // On a phone the result is below the form.
  byId("answer").scrollIntoView({ block: "nearest" });
}

/** @param {Capture} capture */
function titleOf({ files, sample }) {
  const names = files.map(({ name }) => name);
  return (
    sample?.title ?? (names.length > 2 ? `${names.length} frames, ${names[0]} to ${names.at(-1)}` : names.join(" and "))
  );
}

/** Offers only the fields and models that suit the chosen capture. A sample brings its own timing. */
function fitForm() {
  /** @type {{method: string, fields: string[], needs: string[]}} */
  const { method, fields, needs } = KINDS[chosen?.kind ?? "clip"];
  for (const input of inputs) {
    input.disabled = !(chosen?.sample ? JUDGING : fields).includes(input.name);
    input.required = needs.includes(input.name);
  }
  const { value } = modelChoice;
  const options = models
    .filter(({ kind }) => kind === method)
    .map(({ name, trained_on }) => new Option(`${name} (${trained_on} data)`, name, false, name === value));
  modelChoice.replaceChildren(new Option(chosen?.sample?.fields.model ?? "The active one", ""), ...options);
}

/** @param {Capture} capture */
function choose(capture) {
  chosen = capture;
  const { kind, files, sample } = capture;
  const isOwnPair = kind === "pair" && !sample;
  byId("chosen").textContent = isOwnPair ? `Centre-lit: ${files[0].name}\nSide-lit: ${files[1].name}` : "";
  byId("chosen").hidden = byId("swap").hidden = !isOwnPair;
  byId("pages").hidden = !(kind === "image" && /\.tiff?$/i.test(files[0].name));
  byId("submit").textContent = kind === "image" ? "Inspect" : "Verify";
  byId("submit").removeAttribute("disabled");
  fitForm();
  begin(titleOf(capture), Boolean(sample), "Fill in the timing, then press Verify.");
  form.requestSubmit();
}

/**
 * Names choose only the route. The service tells each file's format from its content.
 * @param {File[]} files
 * @returns {Capture["kind"]}
 */
function kindOf(files) {
  if (files.length > 1) return files.length === 2 ? "pair" : "frames";
  const { name } = files[0];
  if (/\.json$/i.test(name)) return "json";
  if (/\.(csv|tsv|txt)$/i.test(name)) return "csv";
  return IMAGE_NAME.test(name) ? "image" : "clip";
}

/** @param {FileList | null | undefined} list */
function chooseFiles(list) {
  const files = [...(list ?? [])].sort((a, b) => NATURAL_ORDER.compare(a.name, b.name));
  if (files.length > 0) choose({ kind: kindOf(files), files });
}

/** @type {(name: string, title: string) => void} */
function chooseSample(name, title) {
  begin(title, true, "Rendering the sample…");
  run(async (signal) => {
    /** @type {{call: string, fields: Fields, images: Preview[]}} */
    const sample = await call(`v1/samples/${name}`, { signal });
    const files = await Promise.all(
      sample.images.map(async ({ url, index }) => new File([await (await fetch(url)).blob()], `${index}.png`)),
    );
    signal.throwIfAborted();
    choose({ kind: sample.call === "pair" ? "pair" : "frames", files, sample: { title, fields: sample.fields } });
    return "";
  });
}

async function loadModels() {
  try {
    models = await call("v1/models");
    renderModels(byId("models"), models);
  } catch (error) {
    models = [];
    const needsKey = error instanceof Problem && error.body.status === 401;
    const why = needsKey ? "Enter a valid API key to see the models." : /** @type {Error} */ (error).message;
    byId("models").replaceChildren(note(why));
  }
  fitForm();
}

/** @param {import("./records.js").AuditRecord} record */
function openRecord(record) {
  begin(titleOfRecord(record), false, "");
  run(async () => {
    renderVerdict(byId("result"), record, []);
    return "From the audit log, which keeps no image or measurement.";
  });
}

/** Only the latest search is shown, whichever ends last. */
async function loadRecords() {
  searching.abort();
  const { signal } = (searching = new AbortController());
  const id = sought.value.trim();
  try {
    const records = await findRecords((route) => call(route, { signal }), id);
    if (!signal.aborted) renderRecords(byId("records"), records, id, openRecord);
  } catch (error) {
    const needsKey = error instanceof Problem && error.body.status === 401;
    const why = needsKey ? "Enter a valid API key to see its verdicts." : /** @type {Error} */ (error).message;
    if (!signal.aborted) byId("records").replaceChildren(note(why));
  }
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  loadRecords();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const capture = chosen;
  if (!capture) return;
  begin(titleOf(capture), Boolean(capture.sample), "Measuring…");
  run((signal) => (capture.kind === "image" ? inspect : verify)(capture, signal));
});
picker.addEventListener("change", () => {
  chooseFiles(picker.files);
  // Otherwise choosing the same file again, after editing it, would raise no event.
  picker.value = "";
});
for (const button of byId("samples").querySelectorAll("button")) {
  button.addEventListener("click", () => chooseSample(button.value, button.innerText));
}
byId("swap").addEventListener("click", () => chosen && choose({ ...chosen, files: [...chosen.files].reverse() }));
byId("pages").addEventListener("click", () => chosen && choose({ ...chosen, kind: "clip" }));
key.addEventListener("change", () => Promise.all([loadModels(), loadRecords()]));
for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", type === "dragover");
    if (type === "drop") chooseFiles(event.dataTransfer.files);
  });
}
fitForm();
loadModels();
loadRecords();
