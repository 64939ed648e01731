// Building elements. Strings only ever become text nodes, so a packet's text stays text.
import { must } from "../src/common.js";

/** Control characters, and the marks that reorder or hide text. */
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** @typedef {Node | string | null | undefined | false} Child */

/** @param {string} text */
const spelt = (text) =>
  text.replace(UNSEEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {Child[]} children */
const nodesOf = (children) =>
  children.flatMap((child) => (child ? [typeof child === "string" ? spelt(child) : child] : []));

/** An element, by its tag and classes, as in `p.quiet`.
 * @param {string} name @param {Child[]} children */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.classList.add(...classes);
  made.append(...nodesOf(children));
  return made;
}

/** @param {string} id */
export const byId = (id) => must(document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id @param {Child[]} children */
export const fill = (id, ...children) => byId(id).replaceChildren(...nodesOf(children));
