// The panel of models, which follows the registry while the page is in view.

import { call, hasStatus, messageOf } from "./service.js";
import { byId, html, note } from "./verdict/dom.js";
import { provenance, rateTable } from "./verdict/rates.js";

/** @import {Model} from "./types.js" */

/** Replicas follow an activation within a second. This is soon enough for a person, and adds little to the log. */
const REFRESH_MS = 5000;

/** @param {Model} model */
const card = (model) =>
  html(
    "article",
    {},
    html("h3", {}, model.name, " ", provenance(model)),
    note(`${model.active ? "The active" : "An inactive"} ${model.kind} model. ${model.procedure}.`),
    rateTable(model.operating_point),
  );

/**
 * Keeps the panel up to date, and calls `onChange` whenever the list differs.
 * @param {(models: Model[]) => void} onChange
 * @returns {() => Promise<void>} Looks again at once.
 */
export function watchModels(onChange) {
  let loading = new AbortController();
  let shown = "";
  let timer = 0;
  /** @type {(models: Model[], message?: string) => void} */
  function update(models, message) {
    const state = message ?? JSON.stringify(models);
    if (state === shown) return;
    shown = state;
    byId("models").replaceChildren(...(message ? [note(message)] : models.map(card)));
    if (!message) onChange(models);
  }
  async function refresh() {
    loading.abort();
    clearTimeout(timer);
    const { signal } = (loading = new AbortController());
    if (document.hidden) return;
    try {
      update(await call("v1/models", { signal }));
    } catch (error) {
      if (signal.aborted) return;
      // Asking again with the same key would only fill the log with refusals.
      if (hasStatus(error, 401, 403)) return update([], "Enter a valid API key to see the models.");
      update([], messageOf(error));
    }
    timer = setTimeout(refresh, REFRESH_MS);
  }
  document.addEventListener("visibilitychange", refresh);
  refresh();
  return refresh;
}
