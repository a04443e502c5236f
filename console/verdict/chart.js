// Plots the pupil's size over a whole capture, with the light, the fitted curve and the reflexes that were found.

import { html, legend, note, stack, svg } from "./dom.js";
import { seconds } from "./numbers.js";

/**
 * @import {Child, Flash, PickLight, Series} from "../types.js"
 * @typedef {{t_s: number, size: number}} Sample
 * @typedef {{trace: Series, fitted?: Series | null, flashes: Flash[], reflexes?: {starts_s: number}[],
 *   pickLight?: PickLight}} Plot
 */

/** A light with no stated end was on for at least this long. */
const SHORTEST_LIGHT_S = 0.2;
/** A longer capture squeezes a reflex into a sliver, so it also gets a close-up of the time around its lights. */
const LONGEST_UNZOOMED_S = 7;
const [CLOSE_UP_BEFORE_S, CLOSE_UP_AFTER_S] = [1, 2.5];
/** More dots than this cannot be told apart, and are slow to draw. */
const MOST_DOTS = 3000;
const MOST_TICKS = 6;
/** The room above and below the samples, as a share of their span. */
const SIZE_MARGIN = 0.08;
/** The size axis spans this share of the size or more. Otherwise a still pupil's noise would look like a reaction. */
const LEAST_SIZE_SPAN = 0.2;
/** From here on, times are too long to label an axis, which then counts from the capture's start. */
const LONG_CLOCK_S = 1e4;

/** @param {number[]} values */
const extremes = (values) => [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));

/**
 * An axis from `low` over `span`: its round ticks, and a value's place on it from 0 to 100.
 * @type {(low: number, span: number) => {ticks: number[], place: (value: number) => number}}
 */
function axis(low, span) {
  const power = 10 ** Math.floor(Math.log10(span / MOST_TICKS));
  const step = power * ([1, 2, 5].find((factor) => span / (factor * power) <= MOST_TICKS) ?? 10);
  const ticks = Array.from({ length: MOST_TICKS + 1 }, (_, index) => (Math.ceil(low / step) + index) * step);
  return {
    ticks: ticks.filter((tick) => tick <= low + span).map((tick) => Number(tick.toPrecision(12))),
    place: (value) => (100 * (value - low)) / span,
  };
}

/** @type {(series: Series | null | undefined, from_s: number, to_s: number) => Sample[]} */
function samplesBetween(series, from_s, to_s) {
  const all = series?.size.flatMap((size, index) => (size === null ? [] : [{ t_s: series.t_s[index], size }])) ?? [];
  const inside = all.filter(({ t_s }) => t_s >= from_s && t_s <= to_s);
  const stride = Math.ceil(inside.length / MOST_DOTS);
  return inside.filter((_, index) => index % stride === 0);
}

/**
 * The part of `plot` between two times. Places are percentages, so the chart fits any width with its text unscaled.
 * @type {(title: string, plot: Plot, from_s: number, to_s: number) => Child}
 */
function chart(title, { trace, fitted, flashes, reflexes = [], pickLight }, from_s, to_s) {
  const [samples, fit] = [trace, fitted].map((series) => samplesBetween(series, from_s, to_s));
  if (samples.length === 0 || to_s <= from_s) return null;
  const [least, most] = extremes([...samples, ...fit].map(({ size }) => size));
  const height = Math.max(most - least, LEAST_SIZE_SPAN * Math.abs(most)) * (1 + 2 * SIZE_MARGIN) || 1;
  const origin_s = Math.abs(from_s) < LONG_CLOCK_S ? 0 : Math.floor(trace.t_s[0]);
  const [times, sizes] = [axis(from_s - origin_s, to_s - from_s), axis((least + most - height) / 2, height)];
  const x = (/** @type {number} */ t_s) => Math.min(Math.max(times.place(t_s - origin_s), 0), 100);
  const y = (/** @type {number} */ size) => 100 - sizes.place(size);
  const at = (/** @type {Sample} */ { t_s, size }) => `${x(t_s)} ${y(size)}`;
  const starts = reflexes.filter(({ starts_s }) => starts_s >= from_s && starts_s <= to_s);
  const drawing = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    ...flashes.map(({ on_s, off_s }) =>
      svg("rect", {
        class: "light",
        x: x(on_s),
        width: Math.max(x(off_s ?? on_s + SHORTEST_LIGHT_S) - x(on_s), 0),
        height: 100,
      }),
    ),
    svg("path", { class: "grid", d: sizes.ticks.map((tick) => `M0 ${y(tick)}H100`).join("") }),
    ...starts.map(({ starts_s }) => svg("path", { class: "reflex", d: `M${x(starts_s)} 0V100` })),
    svg("path", { class: "samples", d: samples.map((sample) => `M${at(sample)}h0`).join("") }),
    fit.length > 0 && svg("path", { class: "fit", d: `M${fit.map(at).join("L")}` }),
  );
  const area = svg(
    "svg",
    { role: "img", "aria-label": `${title}, from ${seconds(from_s)} to ${seconds(to_s)}` },
    drawing,
    ...sizes.ticks.map((tick) => svg("text", { class: "y", x: -8, y: `${y(tick)}%` }, `${tick}`)),
    ...times.ticks.map((tick) =>
      svg("text", { class: "x", x: `${times.place(tick)}%`, y: "100%", dy: 18 }, `${tick} s`),
    ),
  );
  if (pickLight) {
    area.classList.add("pickable");
    area.addEventListener("click", (event) => {
      const { clientX } = /** @type {MouseEvent} */ (event);
      const { left, width } = area.getBoundingClientRect();
      const share = Math.min(Math.max((clientX - left) / width, 0), 1);
      pickLight(from_s + share * (to_s - from_s));
    });
  }
  const isOpenEnded = flashes.some(({ off_s }) => off_s === null);
  const keys = legend({
    samples: "Measured",
    fit: fit.length > 0 && "Fitted reflex",
    reflex: starts.length > 0 && "A reflex starts",
    light: flashes.length > 0 && (isOpenEnded ? `Light, ${SHORTEST_LIGHT_S} s or more` : "Light"),
  });
  const caption = html("figcaption", {}, html("h3", {}, title), keys);
  return html("figure", { class: "chart" }, caption, area, origin_s !== 0 && note(`Times count from ${origin_s} s.`));
}

/**
 * The whole capture and, where it is long, a close-up of its lights. Nothing is drawn where nothing was measured.
 * @type {(plot: Plot) => Child}
 */
export function charts(plot) {
  const { t_s } = plot.trace;
  const [first_s, last_s] = [t_s[0], t_s[t_s.length - 1]];
  const whole = chart("Pupil size over the whole capture", plot, first_s, last_s);
  if (!whole) return null;
  const onsets = plot.flashes.map(({ on_s }) => on_s);
  const from_s = Math.max(Math.min(...onsets) - CLOSE_UP_BEFORE_S, first_s);
  const to_s = Math.min(Math.max(...onsets) + CLOSE_UP_AFTER_S, last_s);
  return stack(
    whole,
    last_s - first_s > LONGEST_UNZOOMED_S && chart("Around the light", plot, from_s, to_s),
    plot.pickLight && note("Click the plot at the moment when the light came on, to judge the capture with that time."),
  );
}
