// Shows a check of a capture: its reflexes and lights, and what to mend. A check is never a verdict.

import { charts } from "./verdict/chart.js";
import { banner, button, html, note, stack } from "./verdict/dom.js";
import { rounded, seconds, wholePercent } from "./verdict/numbers.js";

/** @import {Check, Child, Flash, PickLight} from "./types.js" */

/** A pupil usually starts to shrink this long after a light. */
const USUAL_LATENCY_S = 0.25;
/** A long recording can hold dozens of reflexes. The plot marks them all. */
const MOST_OFFERS = 8;

/**
 * Buttons for the times at which the light may have come on: where the picture brightened or, failing that, a guess.
 * @type {(check: Check, pickLight: PickLight) => Child}
 */
function offeredLights({ lights, reflexes }, pickLight) {
  const seen = lights.map(({ on_s }) => ({ on_s, label: `Verify with the light seen at ${seconds(on_s)}` }));
  const guessed = reflexes.map(({ starts_s, depth }) => ({
    on_s: starts_s - USUAL_LATENCY_S,
    label: `Verify the ${wholePercent(depth)} reflex at ${seconds(starts_s)}`,
  }));
  const offers = (seen.length > 0 ? seen : guessed).slice(0, MOST_OFFERS);
  const buttons = offers.map(({ on_s, label }) => button({}, () => pickLight(on_s), label));
  const caveat =
    "A time that is read from the capture is good for trying a rig. In service, only the lamp's own time stops a replay.";
  return offers.length > 0 && html("div", {}, html("div", { class: "offers" }, ...buttons), note(caveat));
}

/** @param {Check["checks"]} checks Those that fail are listed first. */
function checkList(checks) {
  const items = [...checks]
    .sort((a, b) => Number(a.ok) - Number(b.ok))
    .map(({ name, ok, value, advice }) =>
      html(
        "li",
        { class: ok ? "passed" : "failed" },
        html("strong", {}, ok ? "Pass" : "Fail"),
        html("span", {}, name.replaceAll("_", " "), " ", value !== null && html("code", {}, rounded(value))),
        html("span", {}, advice),
      ),
    );
  return html("ul", { class: "checks" }, ...items);
}

/** @type {(check: Check, flashes: Flash[], pickLight: PickLight) => Child} */
export const checkPlot = ({ trace, reflexes }, flashes, pickLight) =>
  trace && charts({ trace, flashes, reflexes, pickLight });

/** @type {(check: Check, flashes: Flash[], pickLight: PickLight) => Element} */
export function checkView(check, flashes, pickLight) {
  const failures = check.checks.filter(({ ok }) => !ok).length;
  const title = failures === 0 ? "Every check passes" : `${failures} of ${check.checks.length} checks failed`;
  return stack(
    banner(
      failures === 0 ? "" : "undetermined",
      title,
      html("p", { class: "sentence" }, check.summary),
      note("This says whether the capture is good enough to judge, and not whether the eye is alive."),
    ),
    checkPlot(check, flashes, pickLight),
    offeredLights(check, pickLight),
    checkList(check.checks),
  );
}
