// Numbers as text.

import { facts, html } from "./dom.js";

/** @import {Child, Numbers} from "../types.js" */

/** Significant digits, so that a small rate never reads as none. */
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

/** @param {number | null} share */
export const percent = (share) => (share === null ? "unknown" : PERCENT.format(share));

/** @param {number} share */
export const wholePercent = (share) => `${Math.round(100 * share) || 0}%`;

/** @param {number} time_s */
export const seconds = (time_s) => `${time_s.toFixed(2)}\u00a0s`;

/** @param {number | null} value */
export const rounded = (value) => (value === null ? "unknown" : String(Number(value.toPrecision(4))));

/** @type {(title: string, numbers: Numbers | null) => Child} */
export function numberList(title, numbers) {
  const entries = Object.entries(numbers ?? {}).map(([name, value]) => [name, rounded(value)]);
  return entries.length > 0 && html("div", {}, html("h3", {}, title), facts(Object.fromEntries(entries)));
}
