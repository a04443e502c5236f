// Shows a model's error rates, and what kind of data stands behind them.

import { badge, html, note } from "./dom.js";
import { percent } from "./numbers.js";

/** @import {ModelRef, OperatingPoint, Rate} from "../types.js" */

const TRAINED_ON = { real: "real data", simulated: "simulated data", mixed: "real and simulated data" };

/** @param {ModelRef} model */
export function provenance({ trained_on }) {
  const text = `trained on ${TRAINED_ON[trained_on]}`;
  return trained_on === "real" ? html("span", { class: "note" }, text) : badge(text);
}

/** @param {OperatingPoint} point */
export function rateTable(point) {
  /** @type {(title: string, rate: number | null, bound: number | null, counts?: Rate, kind?: string) => Element} */
  const row = (title, rate, bound, counts, kind = "total") => {
    const counted = counts ? [`${counts.errors} of ${counts.captures}`, note(`${counts.subjects} subjects`)] : [];
    const cells = [[percent(rate)], [percent(bound)], counted].map((content) => html("td", {}, ...content));
    return html("tr", { class: kind }, html("th", { scope: "row" }, title), ...cells);
  };
  const columns = ["Error", "Rate", "Could be up to", "Count"];
  const species = Object.entries(point.attacks).map(([name, counts]) =>
    row(name.replaceAll("_", " "), counts.rate, counts.upper_bound, counts, "species"),
  );
  const { retakes, scope } = point;
  const setting = `At the ${point.name} operating point, with a threshold of ${point.threshold.toFixed(2)}`;
  return html(
    "table",
    {},
    html(
      "caption",
      {},
      setting,
      scope && `, measured on ${scope} verdicts`,
      ". “Could be up to” is the 95% upper bound.",
    ),
    html("thead", {}, html("tr", {}, ...columns.map((title) => html("th", { scope: "col" }, title)))),
    html(
      "tbody",
      {},
      row("Live eyes called an attack (NPCER)", point.npcer, point.npcer_upper_bound, point.live),
      retakes && row("Live eyes asked for a retake", retakes.rate, retakes.upper_bound, retakes),
      row("Attacks accepted, worst kind (APCER)", point.apcer, point.apcer_upper_bound),
      ...species,
    ),
  );
}
