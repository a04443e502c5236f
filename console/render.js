// Draws the service's answers. `verify --report` inlines this file, so it imports nothing and makes no request.

/**
 * The parts of the API's JSON that are shown. `/openapi.json` describes each.
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {r: number}} Circle
 * @typedef {Record<string, number>} Numbers
 * @typedef {{pupil?: Circle | null, iris?: Circle | null, purkinje?: {p1: Point | null, p4: Point | null}}} Eye
 * @typedef {Eye & {quality: Numbers | null}} Inspection
 * @typedef {{index: number, width: number, height: number, url: string}} Preview
 * @typedef {{t_s: number[], size: (number | null)[]}} Series
 * @typedef {{from: Point, to: Point, followed: boolean}} Arrow
 * @typedef {{narrow_frame: number, stretch: number, seen_share: number, followed_share: number,
 *   stayed_share: number, arrows: Arrow[]}} Tissue
 * @typedef {{flashes: {on_s: number, off_s: number | null}[], trace: Series, fitted: Series | null,
 *   parameters: Numbers | null, goodness_of_fit: number | null, curve: Numbers | null, features: Numbers,
 *   frames: (Eye & {index: number, t_s: number})[], tissue: Tissue | null, telling_frames: number[]}} ReflexDetail
 * @typedef {{chosen_pair: number, center: Inspection, side: Inspection, features: Numbers}} PairDetail
 * @typedef {{rate: number, errors: number, captures: number, subjects: number, upper_bound: number}} Rate
 * @typedef {{name: string, threshold: number, apcer: number | null, apcer_upper_bound: number | null, npcer: number,
 *   npcer_upper_bound: number, live: Rate, attacks: Record<string, Rate>, scope?: string | null,
 *   retakes?: Rate | null}} OperatingPoint
 * @typedef {{name: string, trained_on: keyof typeof TRAINED_ON}} ModelRef
 * @typedef {ModelRef & {kind: string, active: boolean, procedure: string, operating_point: OperatingPoint}} Model
 * @typedef {{verdict: keyof typeof OUTCOMES, score: number | null, threshold: number | null,
 *   reasons: {code: string, message: string}[], operating_point: OperatingPoint | null, model: ModelRef | null,
 *   detail?: ReflexDetail | PairDetail, request_id?: string}} Verdict
 *
 * @typedef {Node | string | null | undefined | false} Child
 * @typedef {Record<string, string | number>} Attributes
 * @typedef {{image: Preview, caption: string, eye?: Eye, arrows?: Arrow[]}} View
 */

const OUTCOMES = {
  live: ["Live", "This capture behaves as a living eye does."],
  attack: ["Attack", "This capture was measured well, and does not behave as a living eye does."],
  undetermined: ["Undetermined", "This capture cannot be judged, so it is not accepted."],
};
const TRAINED_ON = { real: "real data", simulated: "simulated data", mixed: "real and simulated data" };
/** The score of a capture that never reached the classifier. */
const RULED_OUT = -10;
/** A light with no stated end was on for at least this long. */
const SHORTEST_LIGHT_S = 0.2;
/** How much of a trace is drawn around its lights. More would squeeze the reflex into a sliver. */
const [SHOWN_BEFORE_S, SHOWN_AFTER_S] = [1, 4];
/** Pictures are cropped to this many iris radii from the centre, so that the Purkinje points can be told apart. */
const CROP_RADII = 1.3;

/**
 * Strings become text nodes, never markup.
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} text */
export const note = (text) => html("p", { class: "note" }, text);

/** @param {string} text */
export const badge = (text) => html("span", { class: "badge" }, text);

/** Significant digits, so that a small rate never reads as none. */
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

/** @param {number | null} share */
const percent = (share) => (share === null ? "unknown" : PERCENT.format(share));

/** @param {number | null} value */
const rounded = (value) => (value === null ? "unknown" : String(Number(value.toPrecision(4))));

/** @param {Record<string, Child>} entries Those with no value are left out. */
function facts(entries) {
  const items = Object.entries(entries).map(
    ([name, value]) => value && html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", { class: "facts" }, ...items);
}

/** @type {(title: string, numbers: Numbers | null) => Child} */
function numberList(title, numbers) {
  const entries = Object.entries(numbers ?? {}).map(([name, value]) => [name, rounded(value)]);
  return entries.length > 0 && html("div", {}, html("h3", {}, title), facts(Object.fromEntries(entries)));
}

/** @type {(title: string, ...children: Child[]) => Child} */
const folded = (title, ...children) =>
  children.some(Boolean) && html("details", {}, html("summary", {}, title), ...children);

/** @param {Record<string, string | false | null>} labels By the class that colours each. */
function legend(labels) {
  const items = Object.entries(labels).map(([kind, label]) => label && html("li", { class: `key-${kind}` }, label));
  return html("ul", { class: "legend" }, ...items);
}

/** @param {ModelRef} model */
function provenance({ trained_on }) {
  const text = `trained on ${TRAINED_ON[trained_on]}`;
  return trained_on === "real" ? html("span", { class: "note" }, text) : badge(text);
}

/** @param {OperatingPoint} point */
function rateTable(point) {
  /** @type {(title: string, rate: number | null, bound: number | null, counts?: Rate, kind?: string) => Element} */
  const row = (title, rate, bound, counts, kind = "total") => {
    const counted = counts ? [`${counts.errors} of ${counts.captures}`, note(`${counts.subjects} subjects`)] : [];
    const cells = [[percent(rate)], [percent(bound)], counted].map((content) => html("td", {}, ...content));
    return html("tr", { class: kind }, html("th", { scope: "row" }, title), ...cells);
  };
  const columns = ["Error", "Rate", "95% upper bound", "Count"];
  const species = Object.entries(point.attacks).map(([name, counts]) =>
    row(name.replaceAll("_", " "), counts.rate, counts.upper_bound, counts, "species"),
  );
  const { retakes, scope } = point;
  const setting = `At the ${point.name} operating point, with a threshold of ${point.threshold.toFixed(2)}`;
  return html(
    "table",
    {},
    html("caption", {}, setting, scope && `, measured on ${scope} verdicts`),
    html("thead", {}, html("tr", {}, ...columns.map((title) => html("th", { scope: "col" }, title)))),
    html(
      "tbody",
      {},
      row("Live eyes rejected (NPCER)", point.npcer, point.npcer_upper_bound, point.live),
      retakes && row("Live eyes asked for a retake", retakes.rate, retakes.upper_bound, retakes),
      row("Attacks accepted, worst species (APCER)", point.apcer, point.apcer_upper_bound),
      ...species,
    ),
  );
}

/**
 * An axis that covers `values`: its round ticks, and a value's place on it from 0 to 100.
 * @param {number[]} values
 * @param {number} margin The room left at each end, as a share of the span.
 */
function axis(values, margin) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  // Stretching a still pupil's noise over the whole height would make it look like a reaction.
  const span = Math.max(most - least, margin && 0.2 * Math.abs(most)) * (1 + 2 * margin) || 1;
  const low = (least + most - span) / 2;
  const power = 10 ** Math.floor(Math.log10(span / 6));
  const step = power * ([1, 2, 5].find((factor) => span / (factor * power) <= 6) ?? 10);
  const ticks = Array.from({ length: 7 }, (_, index) => (Math.ceil(low / step) + index) * step);
  return {
    ticks: ticks.filter((tick) => tick <= low + span).map((tick) => Number(tick.toPrecision(12))),
    place: (/** @type {number} */ value) => (100 * (value - low)) / span,
  };
}

/** @param {Series | null} series */
const measured = (series) =>
  series?.size.flatMap((size, index) => (size === null ? [] : [{ t_s: series.t_s[index], size }])) ?? [];

/**
 * The trace, its fit and the lights. Places are percentages, so the chart fits any width with its text unscaled.
 * @param {ReflexDetail} detail
 */
function chart({ trace, fitted, flashes, frames }) {
  const [all, fit] = [measured(trace), measured(fitted)];
  if (all.length === 0) return null;
  const onsets = flashes.map(({ on_s }) => on_s);
  const [from_s, to_s] = [Math.min(...onsets) - SHOWN_BEFORE_S, Math.max(...onsets) + SHOWN_AFTER_S];
  const near = all.filter(({ t_s }) => t_s >= from_s && t_s <= to_s);
  const samples = near.length > 0 ? near : all;
  const points = [...samples, ...fit];
  const [time, size] = [
    axis([...points.map((p) => p.t_s), ...onsets], 0),
    axis(
      points.map((p) => p.size),
      0.08,
    ),
  ];
  const x = time.place;
  const y = (/** @type {number} */ value) => 100 - size.place(value);
  const at = (/** @type {{t_s: number, size: number}} */ point) => `${x(point.t_s)} ${y(point.size)}`;
  const lights = flashes.map(({ on_s, off_s }) => {
    const width = Math.min(x(off_s ?? on_s + SHORTEST_LIGHT_S), 100) - x(on_s);
    return svg("rect", { class: "light", x: x(on_s), width, height: 100 });
  });
  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    ...lights,
    svg("path", { class: "grid", d: size.ticks.map((tick) => `M0 ${y(tick)}H100`).join("") }),
    svg("path", { class: "samples", d: samples.map((point) => `M${at(point)}h0`).join("") }),
    fit.length > 0 && svg("path", { class: "fit", d: `M${fit.map(at).join("L")}` }),
  );
  const title = frames.length > 0 ? "Pupil-to-iris ratio" : "Pupil size";
  const isOpenEnded = flashes.some(({ off_s }) => off_s === null);
  return html(
    "figure",
    { class: "chart" },
    html(
      "figcaption",
      {},
      html("h3", {}, title),
      legend({
        samples: "Measured",
        fit: fitted && "Kohn–Clynes fit",
        light: isOpenEnded ? `Light, ${SHORTEST_LIGHT_S} s or more` : "Light",
      }),
    ),
    svg(
      "svg",
      { role: "img", "aria-label": `${title} over time, with the light on at ${onsets.map(rounded).join(", ")} s` },
      plot,
      ...size.ticks.map((tick) => svg("text", { class: "y", x: -8, y: `${y(tick)}%` }, `${tick}`)),
      ...time.ticks.map((tick) => svg("text", { class: "x", x: `${x(tick)}%`, y: "100%", dy: 18 }, `${tick} s`)),
    ),
  );
}

/**
 * One image under its circles and Purkinje points.
 * @param {View} view
 * @param {number} reach_px How far from the iris's centre to show.
 */
function picture({ image: { url, width, height }, caption, eye = {}, arrows = [] }, reach_px) {
  // Measurements put (0, 0) at the centre of the top-left pixel, half a pixel inside the image's corner.
  const whole = { x: -0.5, y: -0.5, width, height };
  const { iris, pupil, purkinje } = eye;
  const box = iris ? [iris.x - reach_px, iris.y - reach_px, 2 * reach_px, 2 * reach_px] : Object.values(whole);
  const marker = (/** @type {Point | null | undefined} */ point) => point && { ...point, r: box[2] / 50 };
  const marks = Object.entries({ iris, pupil, p1: marker(purkinje?.p1), p4: marker(purkinje?.p4) }).map(
    ([kind, circle]) => circle && svg("circle", { class: kind, cx: circle.x, cy: circle.y, r: circle.r }),
  );
  const motion = arrows.flatMap(({ from, to, followed }) => {
    const stroke = `var(--${followed ? "pupil" : "p4"})`;
    const line = { stroke, "stroke-linecap": "round", "vector-effect": "non-scaling-stroke" };
    return [
      svg("path", { ...line, class: "arrow", "stroke-width": 2, d: `M${from.x} ${from.y}L${to.x} ${to.y}` }),
      svg("path", { ...line, "stroke-width": 6, d: `M${to.x} ${to.y}h0` }),
    ];
  });
  const image = svg("image", { href: url, preserveAspectRatio: "none", ...whole });
  const drawing = svg("svg", { viewBox: box.join(" "), role: "img", "aria-label": caption }, image, ...marks, ...motion);
  return html("figure", {}, drawing, html("figcaption", { class: "note" }, caption));
}

/** @param {View[]} views They share one scale, so that an iris that recedes is seen to shrink. */
function gallery(views) {
  if (views.length === 0) return null;
  const reach_px = CROP_RADII * Math.max(...views.map(({ eye }) => eye?.iris?.r ?? 0));
  const pictures = html("div", { class: "pictures" }, ...views.map((view) => picture(view, reach_px)));
  /** @type {(label: string, find: (eye: Eye) => unknown) => string | false} */
  const ifShown = (label, find) => views.some(({ eye }) => eye && find(eye)) && label;
  const key = legend({
    pupil: ifShown("Pupil", (eye) => eye.pupil),
    iris: ifShown("Iris", (eye) => eye.iris),
    p1: ifShown("First Purkinje image (cornea)", (eye) => eye.purkinje?.p1),
    p4: ifShown("Fourth Purkinje image (lens)", (eye) => eye.purkinje?.p4),
  });
  return html("div", {}, pictures, key);
}

/** @type {(detail: ReflexDetail, images: Preview[], reasons: Verdict["reasons"]) => Child[]} */
function reflexParts(detail, images, reasons) {
  const { curve, goodness_of_fit, parameters, features, tissue } = detail;
  const views = images.map((image) => {
    const eye = detail.frames.find(({ index }) => index === image.index);
    const arrows = image.index === tissue?.narrow_frame ? tissue.arrows : [];
    return { image, eye, arrows, caption: `Frame ${image.index}${eye ? ` at ${eye.t_s.toFixed(2)} s` : ""}` };
  });
  // Without a reflex, the curve's timings describe only noise.
  const hasReflex = !reasons.some(({ code }) => code === "no_reflex");
  return [
    chart(detail),
    curve &&
      hasReflex &&
      facts({
        Constriction: percent(curve.amplitude),
        "Starts after": `${curve.latency_s.toFixed(2)} s`,
        "Deepest after": `${curve.peak_s.toFixed(2)} s`,
        "Goodness of fit": percent(goodness_of_fit),
      }),
    tissue &&
      facts({
        "Iris stretch (tissue is about 100%)": percent(Math.max(tissue.stretch, 0)),
        "Iris in view": percent(tissue.seen_share),
        "Moved as tissue": percent(tissue.followed_share),
      }),
    gallery(views),
    views.some(({ arrows }) => arrows.length > 0) &&
      note(
        "On the last frame, each line runs from where a part of the iris was to the dot where it is. " +
          "Blue parts moved as living tissue does, and pink ones did not.",
      ),
    folded("Measurements", numberList("Kohn–Clynes parameters", parameters), numberList("Features", features)),
  ];
}

/** @type {(detail: PairDetail | undefined, images: Preview[]) => Child[]} */
function pairParts(detail, images) {
  const judged = images.filter(({ index }) => !detail || Math.floor(index / 2) === detail.chosen_pair);
  const views = judged.map((image) => ({
    image,
    eye: [detail?.center, detail?.side][image.index % 2],
    caption: ["Centre-lit", "Side-lit"][image.index % 2] + (image.index < 2 ? "" : ", second pair"),
  }));
  return [
    gallery(views),
    detail &&
      folded(
        "Measurements",
        numberList("Features", detail.features),
        numberList("Quality of the centre-lit image", detail.center.quality),
        numberList("Quality of the side-lit image", detail.side.quality),
      ),
  ];
}

/** @type {(element: Element, ...children: Child[]) => void} */
const show = (element, ...children) => element.replaceChildren(html("div", { class: "stack" }, ...children));

/**
 * Shows `verdict` in `element`, with its measurements where it has them.
 * @param {Element} element
 * @param {Verdict} verdict
 * @param {Preview[]} images A sequence's telling frames, or a pair's images in the order centre, side.
 */
export function renderVerdict(element, verdict, images) {
  const { score, threshold, model, operating_point, detail } = verdict;
  const [title, meaning] = OUTCOMES[verdict.verdict];
  const reasons = verdict.reasons.map(({ code, message }) => html("li", {}, message, " ", html("code", {}, code)));
  show(
    element,
    html(
      "div",
      { class: `banner ${verdict.verdict}` },
      html("h3", {}, title),
      html("p", {}, meaning),
      reasons.length > 0 && html("ul", {}, ...reasons),
    ),
    facts({
      Score: score === RULED_OUT ? "ruled out" : score?.toFixed(2),
      Threshold: threshold?.toFixed(2),
      Model: model && html("span", {}, model.name, " ", provenance(model)),
    }),
    ...(detail && "trace" in detail ? reflexParts(detail, images, verdict.reasons) : pairParts(detail, images)),
    operating_point && folded("Error rates", rateTable(operating_point)),
    verdict.request_id && note(`Request ${verdict.request_id}`),
  );
}

/**
 * Shows in `element` what was measured on one image.
 * @param {Element} element
 * @param {Inspection} eye
 * @param {Preview[]} images
 */
export function renderInspection(element, eye, images) {
  /** @param {Point | Circle | null | undefined} found */
  const where = (found) =>
    found
      ? `${rounded(found.x)}, ${rounded(found.y)}${"r" in found ? `; radius ${rounded(found.r)}` : ""}`
      : "not found";
  show(
    element,
    html(
      "div",
      { class: "banner" },
      html("h3", {}, eye.pupil ? "Eye found" : "No eye found"),
      html("p", {}, "One image cannot show whether an eye is alive. Send a clip or a pair for a verdict."),
    ),
    gallery(images.map((image) => ({ image, eye, caption: `${image.width} × ${image.height} pixels` }))),
    facts({
      Pupil: where(eye.pupil),
      Iris: where(eye.iris),
      "First Purkinje image": where(eye.purkinje?.p1),
      "Fourth Purkinje image": where(eye.purkinje?.p4),
    }),
    numberList("Quality", eye.quality),
  );
}

/**
 * Shows `models` and their error rates in `element`.
 * @param {Element} element
 * @param {Model[]} models
 */
export function renderModels(element, models) {
  const cards = models.map((model) =>
    html(
      "article",
      {},
      html("h3", {}, model.name, " ", provenance(model)),
      note(`${model.active ? "The active" : "An inactive"} ${model.kind} model. ${model.procedure}.`),
      rateTable(model.operating_point),
    ),
  );
  element.replaceChildren(...cards);
}
