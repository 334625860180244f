// The only way in which text reaches the page: as text nodes, never as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/** Control characters but the line feed, and the marks that change the direction of text. */
const HAZARDS = /[\0-\t\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** @param {string} text */
const visible = (text) =>
  text.replace(HAZARDS, (hazard) => `\\u${hazard.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * Replaces what `parent` holds.
 * @template {Element} E
 * @param {E} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const nodes = children.map((child) => (typeof child === "string" ? visible(child) : child));
  parent.replaceChildren(...nodes.flatMap((node) => node || []));
  return parent;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A string is its classes.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const given = typeof properties === "string" ? { className: properties } : properties;
  return Object.assign(fill(document.createElement(tag), ...children), given);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return fill(element, ...children);
}

/**
 * @param {string | Partial<HTMLFormElement>} properties
 * @param {() => unknown} submit
 * @param {Child[]} children
 */
export function form(properties, submit, ...children) {
  const element = h("form", properties, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}
