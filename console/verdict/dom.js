// Builds elements. Strings become text nodes, never markup.

/**
 * @import {Child} from "../types.js"
 * @typedef {Record<string, string | number>} Attributes
 */

/** @type {(element: Element, attributes: Attributes, children: Child[]) => Element} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} text */
export const note = (text) => html("p", { class: "note" }, text);

/** @param {string} text */
export const badge = (text) => html("span", { class: "badge" }, text);

/** @param {Child[]} children */
export const stack = (...children) => html("div", { class: "stack" }, ...children);

/** @type {(tone: string, title: string, ...children: Child[]) => Element} */
export const banner = (tone, title, ...children) =>
  html("div", { class: `banner ${tone}` }, html("h3", {}, title), ...children);

/** @type {(attributes: Attributes, onClick: () => void, ...children: Child[]) => Element} */
export function button(attributes, onClick, ...children) {
  const element = html("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {Record<string, Child>} entries Those with no value are left out. */
export function facts(entries) {
  const items = Object.entries(entries).map(
    ([name, value]) => value && html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", { class: "facts" }, ...items);
}

/** @type {(title: string, ...children: Child[]) => Child} */
export const folded = (title, ...children) =>
  children.some(Boolean) && html("details", {}, html("summary", {}, title), ...children);

/** @param {Record<string, Child>} labels By the class that colours each. */
export function legend(labels) {
  const items = Object.entries(labels).map(([kind, label]) => label && html("li", { class: `key-${kind}` }, label));
  return html("ul", { class: "legend" }, ...items);
}
