// The panel of recorded verdicts: the latest, or those that an id finds.

import { reveal, show } from "./panel.js";
import { call, hasStatus, messageOf } from "./service.js";
import { button, byId, html, note } from "./verdict/dom.js";
import { verdictView } from "./verdict/verdict.js";

/** @import {AuditRecord, Fields} from "./types.js" */

const SHOWN = 10;
const REQUEST_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

const sought = /** @type {HTMLInputElement} */ (byId("sought"));
let searching = new AbortController();

/**
 * The newest records or, given an `id`, those that have it as any of their three ids.
 * @type {(id: string, signal: AbortSignal) => Promise<AuditRecord[]>}
 */
async function findRecords(id, signal) {
  /** @type {(query: Fields) => Promise<AuditRecord[]>} */
  const search = async (query) =>
    (await call(`v1/verifications?${new URLSearchParams({ ...query, limit: String(SHOWN) })}`, { signal }))
      .verifications;
  if (!id) return search({});
  const found = (await Promise.all([search({ transaction_id: id }), search({ subject: id })])).flat();
  // A caller's own ids may look like a request's, so that is tried last.
  if (found.length === 0 && REQUEST_ID.test(id)) {
    return call(`v1/verifications/${id}`, { signal }).then(
      (record) => [record],
      (error) => (hasStatus(error, 404) ? [] : Promise.reject(error)),
    );
  }
  const distinct = [...new Map(found.map((record) => [record.request_id, record])).values()];
  return distinct.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at)).slice(0, SHOWN);
}

/** @param {AuditRecord} record */
function openRecord(record) {
  const title = `Recorded ${record.call}, ${TIME.format(new Date(record.created_at))}`;
  show({ title }, { status: "From the audit log, which keeps no image or measurement.", view: verdictView(record) });
  reveal();
}

/** @param {AuditRecord} record */
function item(record) {
  const { verdict, reasons, subject, transaction_id, request_id } = record;
  const ids = [subject && `subject ${subject}`, transaction_id && `transaction ${transaction_id}`].filter(Boolean);
  const opener = button(
    { class: verdict },
    () => openRecord(record),
    html("span", {}, html("strong", {}, verdict), " ", html("code", {}, reasons[0]?.code)),
    html("span", {}, `${TIME.format(new Date(record.created_at))} · ${record.call}`),
    html("span", { class: "note" }, ids.join(" · ") || request_id),
  );
  return html("li", {}, opener);
}

/** Searches again. Only the latest search is shown, whichever ends last. */
export async function refreshRecords() {
  searching.abort();
  const { signal } = (searching = new AbortController());
  const id = sought.value.trim();
  const nothing = id ? "This key has no verdict with that id." : "This key has no verdicts yet.";
  const view = await findRecords(id, signal).then(
    (records) => (records.length > 0 ? html("ul", {}, ...records.map(item)) : note(nothing)),
    (error) => note(hasStatus(error, 401) ? "Enter a valid API key to see its verdicts." : messageOf(error)),
  );
  if (!signal.aborted) byId("records").replaceChildren(view);
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  refreshRecords();
});
