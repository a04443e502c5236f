// Shows a verdict and explains it. `verify --report` inlines this folder, so nothing in it makes a request.

import { banner, facts, folded, html, note, stack } from "./dom.js";
import { pairMeasurements, reflexMeasurements } from "./measurements.js";
import { seconds, wholePercent } from "./numbers.js";
import { provenance, rateTable } from "./rates.js";

/**
 * @import {Child, Reading, Verdict} from "../types.js"
 * @import {Extras} from "./measurements.js"
 */

const OUTCOMES = {
  live: ["Live", "This capture behaves as a living eye does."],
  attack: ["Attack", "This capture was measured well, and does not behave as a living eye does."],
  undetermined: ["Undetermined", "This capture cannot be judged, so it is not accepted."],
};
/** The score of a capture that never reached the classifier. */
const RULED_OUT = -10;

/** @type {(value: string, meaning: string, tone?: string) => Element} */
const figure = (value, meaning, tone = "") => html("span", { class: tone }, html("strong", {}, value), note(meaning));

/** @type {(reading: Reading) => [string, Element]} */
function readingFact({ name, value, unit, normal_from, normal_to }) {
  const spell = unit === "share" ? wholePercent : seconds;
  const range = `${spell(normal_from)} ${normal_to === null ? "or more" : `to ${spell(normal_to)}`}`;
  const side = value < normal_from ? "below" : value > (normal_to ?? Infinity) ? "above" : null;
  return [name, figure(spell(value), side ? `${side} the normal ${range}` : `normal: ${range}`, side ? "unusual" : "")];
}

/** @type {(verdict: Verdict) => Child} */
function scoreFact({ score, threshold }) {
  if (score === RULED_OUT) return figure("none", "ruled out before scoring");
  if (score === null || threshold === null) return null;
  return figure(
    score.toFixed(2),
    `live from ${threshold.toFixed(2)}, the threshold`,
    score < threshold ? "unusual" : "",
  );
}

/**
 * What an auditor needs to tie the verdict to a moment, a capture and a model.
 * @param {Verdict} verdict
 */
function record({ created_at, version, request_id, capture_digest, model, best_frames = [], stimulus, detail }) {
  const flashes = (detail && "flashes" in detail ? detail : stimulus)?.flashes ?? [];
  const lights = flashes.map(({ on_s, off_s }) => `on at ${on_s} s${off_s === null ? "" : `, off at ${off_s} s`}`);
  const digest = (/** @type {string | null | undefined} */ text) => text && html("code", {}, text);
  return facts({
    Date: created_at && `${new Date(created_at).toISOString().slice(0, 19).replace("T", " ")} UTC`,
    Light: lights.join("; "),
    Release: version && `irislive ${version}`,
    Request: request_id,
    "Capture's digest (BLAKE3)": digest(capture_digest),
    "Model's digest": digest(model?.digest),
    ...Object.fromEntries(best_frames.map((frame) => [`Frame to match: ${frame.index}`, digest(frame.digest)])),
  });
}

/** @type {(verdict: Verdict, extras?: Extras) => Element} */
export function verdictView(verdict, extras = {}) {
  const { model, operating_point, detail } = verdict;
  const [title, meaning] = OUTCOMES[verdict.verdict];
  const explanation = detail?.explanation;
  const reasons = verdict.reasons.map(({ code, message }) => html("li", {}, message, " ", html("code", {}, code)));
  const score = scoreFact(verdict);
  // A verdict that has a date is being looked up, and not watched as it is made.
  const isLookedUp = Boolean(verdict.created_at);
  return stack(
    banner(
      verdict.verdict,
      title,
      html("p", { class: "sentence" }, explanation?.sentence ?? meaning),
      reasons.length > 0 && html("ul", {}, ...reasons),
    ),
    facts({
      ...Object.fromEntries(explanation?.readings.map(readingFact) ?? []),
      "Score (higher is more like a live eye)": score,
    }),
    explanation?.timing &&
      html(
        "p",
        { class: "timing" },
        explanation.timing,
        " ",
        verdict.verdict !== "live" && extras.check?.clock?.advice,
      ),
    ...(detail && "trace" in detail ? reflexMeasurements(detail, extras) : pairMeasurements(detail, extras)),
    model && html("p", {}, "Judged by the model ", html("strong", {}, model.name), " ", provenance(model)),
    operating_point && folded("How often this model is wrong", rateTable(operating_point)),
    isLookedUp ? html("div", {}, html("h3", {}, "Record"), record(verdict)) : folded("Record", record(verdict)),
  );
}
