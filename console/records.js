// The panel of recorded verdicts: the latest, or those that an id finds.

import { html, note } from "./render.js";

/**
 * @import {Verdict} from "./render.js"
 * @typedef {Verdict & {request_id: string, created_at: string, call: string, subject?: string,
 *   transaction_id?: string}} AuditRecord
 * @typedef {(route: string) => Promise<any>} Call
 */

const SHOWN = 10;
const REQUEST_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * The newest records or, given an `id`, those that have it as any of their three ids.
 * @type {(call: Call, id: string) => Promise<AuditRecord[]>}
 */
export async function findRecords(call, id) {
  /** @type {(query: Record<string, string>) => Promise<AuditRecord[]>} */
  const search = async (query) =>
    (await call(`v1/verifications?${new URLSearchParams({ ...query, limit: String(SHOWN) })}`)).verifications;
  if (!id) return search({});
  const found = (await Promise.all([search({ transaction_id: id }), search({ subject: id })])).flat();
  // A caller's own ids may look like a request's, so that is tried last.
  if (found.length === 0 && REQUEST_ID.test(id)) {
    return call(`v1/verifications/${id}`).then(
      (record) => [record],
      (error) => (error.body?.status === 404 ? [] : Promise.reject(error)),
    );
  }
  const distinct = [...new Map(found.map((record) => [record.request_id, record])).values()];
  return distinct.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at)).slice(0, SHOWN);
}

/** @param {AuditRecord} record */
export const titleOfRecord = ({ call, created_at }) => `Recorded ${call}, ${TIME.format(new Date(created_at))}`;

/**
 * Shows `records` in `element`, each as a button that calls `open`.
 * @type {(element: Element, records: AuditRecord[], id: string, open: (record: AuditRecord) => void) => void}
 */
export function renderRecords(element, records, id, open) {
  const items = records.map((record) => {
    const { verdict, reasons, subject, transaction_id, request_id } = record;
    const ids = [subject && `subject ${subject}`, transaction_id && `transaction ${transaction_id}`].filter(Boolean);
    const button = html(
      "button",
      { type: "button", class: verdict },
      html("span", {}, html("strong", {}, verdict), " ", html("code", {}, reasons[0]?.code)),
      html("span", {}, `${TIME.format(new Date(record.created_at))} · ${record.call}`),
      html("span", { class: "note" }, ids.join(" · ") || request_id),
    );
    button.addEventListener("click", () => open(record));
    return html("li", {}, button);
  });
  const nothing = id ? "This key has no verdict with that id." : "This key has no verdicts yet.";
  element.replaceChildren(items.length > 0 ? html("ul", {}, ...items) : note(nothing));
}
