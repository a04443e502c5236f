// Joins the form, the calls and the panels: what happens when a capture is chosen, edited, checked or verified.

import { captureOf, swapped } from "./capture.js";
import { checkPlot, checkView } from "./check.js";
import { acceptDrops } from "./dropping.js";
import * as fields from "./form.js";
import { inspectionView } from "./inspection.js";
import { watchModels } from "./models.js";
import { run, show } from "./panel.js";
import { refreshRecords } from "./records.js";
import * as requests from "./requests.js";
import { hasStatus, keyInput } from "./service.js";
import { byId } from "./verdict/dom.js";
import { verdictView } from "./verdict/verdict.js";

/**
 * @import {Capture} from "./capture.js"
 * @import {Check, Fields, Model} from "./types.js"
 */

/** The fields that change the verdict, but not how the capture is read and plotted. */
const KEEPS_PLOT = ["light_on_s", "light_off_s", "model", "operating_point"];

/** @type {Capture | undefined} */
let chosen;
/** @type {Check | undefined} The latest check of the chosen capture, from which it is plotted. */
let plotted;
/** @type {Fields} What was typed for the capture before. */
let earlierFields = {};
/** @type {Model[]} */
let models = [];

/** @param {Capture} capture */
const verify = (capture) =>
  run(capture, "Measuring…", async (signal) => {
    const values = { ...(capture.fields?.model && { model: capture.fields.model }), ...fields.typedFields() };
    if (capture.kind === "image") {
      return { status: "Inspected.", view: inspectionView(...(await requests.inspect(capture, values, signal))) };
    }
    const { verdict, images, check, caveats } = await requests.verify(capture, values, signal);
    signal.throwIfAborted();
    plotted = check;
    refreshRecords();
    refreshModels();
    const view = verdictView(verdict, { images, check, pickLight: capture.hasOwnLight ? undefined : pickLight });
    return { status: [`Verdict: ${verdict.verdict}.`, ...caveats].join(" "), view };
  });

/** @param {Capture} capture */
const check = (capture) =>
  run(capture, "Checking…", async (signal) => {
    try {
      const checked = await requests.check(capture, fields.typedFields(), signal);
      signal.throwIfAborted();
      plotted = checked;
      return { status: "Checked.", view: checkView(checked, fields.typedFlashes(), pickLight) };
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      return { status: `Fill in when the light came on, then press Verify. It cannot be checked: ${error.message}.` };
    }
  });

/**
 * Runs `action` on the chosen capture. A sample is rendered first, if it has not been yet.
 * @param {(capture: Capture) => void} action
 */
function withChosen(action) {
  const capture = chosen;
  if (!capture) return;
  if (capture.parts.length > 0) return action(capture);
  run(capture, "Rendering the sample…", async (signal) => {
    const sample = await requests.fetchSample(capture, signal);
    signal.throwIfAborted();
    adopt(sample);
    action(sample);
  });
}

/** @param {number} on_s */
function pickLight(on_s) {
  fields.moveLight(on_s);
  withChosen(verify);
}

/** @param {Capture | undefined} capture It becomes the chosen one, with any values that it brings. */
function adopt(capture) {
  [chosen, plotted] = [capture, undefined];
  fields.fitForm(capture);
  fields.fillFields(capture?.fields ?? {});
  fields.offerModels(capture, models);
}

/** Lets go of the chosen capture and of its timing, with which another one could be called an attack. */
function release() {
  if (!chosen) return;
  const typed = fields.takeOwnFields();
  if (!chosen.sample && Object.keys(typed).length > 0) earlierFields = typed;
  byId("reuse").hidden = Object.keys(earlierFields).length === 0;
  adopt(undefined);
}

/** @param {Capture} capture It is verified if enough is known, and otherwise checked, which helps to find its light. */
function proceedWith(capture) {
  adopt(capture);
  const lacks = (/** @type {string} */ name) => fields.inputNamed(name)?.validity.valueMissing;
  if (lacks("fps"))
    show(capture, { status: "Fill in the frames a second. Then press Check to find the light, or Verify." });
  else withChosen(lacks("light_on_s") ? check : verify);
}

/** @param {Promise<File[]> | File[]} files */
function chooseFiles(files) {
  release();
  run({ title: "Result" }, "Reading the files…", async (signal) => {
    const capture = await captureOf(await files);
    signal.throwIfAborted();
    proceedWith(capture);
  });
}

/** @type {(sample: string, title: string) => void} */
function chooseSample(sample, title) {
  release();
  fields.takeOwnFields();
  // It brings its own timing once it is rendered, so until then the form asks for none.
  adopt({ kind: sample.endsWith("_pair") ? "pair" : "clip", title, sample, parts: [], hasOwnLight: true });
  withChosen(verify);
}

/** @param {string} name The field that was edited. An answer to its old value is no longer shown. */
function onEdit(name) {
  if (name === "model") fields.offerModels(chosen, models);
  if (!KEEPS_PLOT.includes(name)) plotted = undefined;
  if (!chosen) return;
  const view = plotted && checkPlot(plotted, fields.typedFlashes(), pickLight);
  show(chosen, { status: "A field has changed. Press Verify or Check.", view });
}

const refreshModels = watchModels((listed) => {
  models = listed;
  fields.offerModels(chosen, models);
});
fields.form.addEventListener("submit", (event) => {
  event.preventDefault();
  withChosen(verify);
});
fields.form.addEventListener("input", ({ target }) => {
  const { name } = /** @type {HTMLInputElement} */ (target);
  if (name) onEdit(name);
});
for (const picker of /** @type {HTMLInputElement[]} */ ([byId("files"), byId("folder")])) {
  picker.addEventListener("change", () => {
    // As with a dropped folder, subfolders are other captures.
    const files = [...(picker.files ?? [])].filter(
      ({ webkitRelativePath }) => webkitRelativePath.split("/").length <= 2,
    );
    if (picker.files?.length) chooseFiles(files);
    // Otherwise choosing the same file again, after editing it, would raise no event.
    picker.value = "";
  });
}
for (const button of byId("samples").querySelectorAll("button")) {
  button.addEventListener("click", () => chooseSample(button.value, button.innerText));
}
byId("choose-folder").addEventListener("click", () => byId("folder").click());
byId("check").addEventListener("click", () => withChosen(check));
byId("swap").addEventListener("click", () => chosen && proceedWith(swapped(chosen)));
byId("pages").addEventListener("click", () => {
  if (chosen) proceedWith({ ...chosen, kind: "clip", parts: [["clip", chosen.parts[0][1]]] });
});
byId("reuse").addEventListener("click", () => {
  fields.fillFields(earlierFields);
  onEdit("fps");
});
keyInput.addEventListener("change", () => Promise.all([refreshModels(), refreshRecords()]));
acceptDrops(fields.form, chooseFiles);
adopt(undefined);
refreshRecords();
