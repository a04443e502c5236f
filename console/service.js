// Calls the service with the key that was typed, and turns every failure into a sentence.

import { byId } from "./verdict/dom.js";

/** @import {ProblemBody} from "./types.js" */

export const keyInput = /** @type {HTMLInputElement} */ (byId("key"));

const SILENT_SERVICE =
  "The proxy in front of the service got no answer from it. See that it is running, and try again.";
/**
 * What a status means where it comes from a proxy, whose errors are not problem details.
 * @type {Record<number, string>}
 */
const PROXY_ERRORS = {
  413: "The proxy in front of the service refused the upload as too large. Send a shorter capture, or raise the proxy's limit (client_max_body_size in nginx).",
  502: SILENT_SERVICE,
  503: SILENT_SERVICE,
  504: SILENT_SERVICE,
};

/** An error from the service, or from a proxy in front of it. */
export class Problem extends Error {
  /** @param {ProblemBody} body */
  constructor(body) {
    super(body.detail);
    this.body = body;
  }
}

/**
 * @param {unknown} error
 * @param {number[]} statuses
 * @returns {error is Problem}
 */
export const hasStatus = (error, ...statuses) => error instanceof Problem && statuses.includes(error.body.status);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} route
 * @param {RequestInit} request
 * @returns {Promise<any>} The answer's JSON.
 */
export async function call(route, request = {}) {
  const key = keyInput.value.trim();
  if (!keyInput.validity.valid) throw new Problem({ status: 401, detail: "A key has only ASCII characters." });
  const headers = new Headers(request.headers);
  if (key) headers.set("Authorization", `Bearer ${key}`);
  const response = await fetch(route, { ...request, headers }).catch((cause) => {
    throw new Error("The service cannot be reached, or a file can no longer be read.", { cause });
  });
  const { ok, status } = response;
  const body = await response.json().catch(() => null);
  if (ok && body) return body;
  const detail = PROXY_ERRORS[status] ?? "The answer did not come from the service. Look at any proxy in front of it.";
  // The service's own advice is about a header, which is the console's business.
  const keyAdvice = key
    ? "The service does not know this API key."
    : "The service needs an API key. Enter it in the form.";
  throw new Problem({ detail, ...body, ...(status === 401 && { detail: keyAdvice }), status });
}
