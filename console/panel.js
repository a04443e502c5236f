// The panel of the answer: its title, its progress, and the result or the error. It shows one piece of work at a time.

import { fileAtFault } from "./capture.js";
import { inputNamed } from "./form.js";
import { keyInput, messageOf, Problem } from "./service.js";
import { badge, banner, byId, html, note } from "./verdict/dom.js";

/**
 * @import {Capture} from "./capture.js"
 * @import {Child} from "./types.js"
 * @typedef {Pick<Capture, "title"> & Partial<Capture>} Subject What the panel is about.
 * @typedef {{status: string, view?: Child}} Result
 */

let running = new AbortController();

/** @type {(result: Result, isBusy?: boolean) => void} */
function display({ status, view }, isBusy = false) {
  byId("status").textContent = status;
  byId("result").replaceChildren(view || "");
  byId("busy").hidden = !isBusy;
}

/**
 * Shows `result`, and drops any work in progress, so that an answer is never shown under another capture's name.
 * @type {(subject: Subject, result: Result) => void}
 */
export function show({ title, sample }, result) {
  running.abort();
  running = new AbortController();
  byId("subject").replaceChildren(title, " ", sample ? badge("simulated") : "");
  byId("problem").replaceChildren();
  for (const input of document.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
  display(result);
}

/** @type {(subject: Subject, error: unknown) => void} */
function showProblem(subject, error) {
  const { status, code, field, frame, request_id } = error instanceof Problem ? error.body : {};
  const labelled = Object.entries({ status, code, field, frame, request: request_id });
  const particulars = labelled.filter(([, value]) => value != null).map((entry) => entry.join(" "));
  const file = subject.parts && fileAtFault(/** @type {Capture} */ (subject), field, frame);
  const message = html("p", {}, file && html("strong", {}, `${file}: `), messageOf(error));
  byId("problem").replaceChildren(banner("", "Error", message, note(particulars.join(" · "))));
  const culprit = status === 401 ? keyInput : inputNamed(field);
  culprit?.setAttribute("aria-invalid", "true");
  culprit?.closest("details")?.setAttribute("open", "");
}

/** On a phone the panel is below the form, and out of sight. */
export function reveal() {
  const { top } = byId("answer").getBoundingClientRect();
  if (top < 0 || top > window.innerHeight / 2) byId("answer").scrollIntoView();
}

/**
 * Shows `status` and a way to cancel while `work` runs, and then its result or its error.
 * @type {(subject: Subject, status: string, work: (signal: AbortSignal) => Promise<Result | void>) => Promise<void>}
 */
export async function run(subject, status, work) {
  show(subject, { status });
  display({ status }, true);
  reveal();
  const { signal } = running;
  const result = await work(signal).catch((error) => {
    if (!signal.aborted) showProblem(subject, error);
  });
  if (signal.aborted) return;
  display(result ?? { status: "" });
  reveal();
}

byId("cancel").addEventListener("click", () => {
  running.abort();
  display({ status: "Cancelled." });
});
