// A value as a tree, which fetches a branch when it is opened.

import { read } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { pager } from "./listing.js";
import { badge } from "./widgets.js";

/** @import { Kind, Node, Target } from "../replies.js" */
/** @typedef {(path: string) => HTMLElement[]} Tools The buttons for one part of the value. */

/** @type {Record<Kind, import("./widgets.js").Tone>} */
const TONES = {
  null: "plain",
  boolean: "plum",
  number: "accent",
  string: "good",
  bytes: "warn",
  array: "plain",
  map: "plain",
};

/** The paths that are open. They stay so after an edit, and from one player to the next. */
const opened = new Set(/** @type {string[]} */ ([]));

/** @param {Target} target @param {number} version @param {Tools} tools */
export function tree(target, version, tools) {
  /** @param {string} path @returns {HTMLElement} */
  function branch(path) {
    const list = h("ul");
    /** @param {string | null} cursor */
    const load = (cursor) => read("record/tree", { ...target, version, path, cursor });
    return h("div", "branch", list, pager(list, load, item, "It is empty."));
  }

  /** @param {Node} node */
  function item({ label, path, kind, len, text }) {
    const name = h("code", {}, label);
    const element = h("li");
    const line = h(
      "div",
      "node",
      path !== null && len ? toggle(name, path, element) : h("span", "label", name),
      !!len && badge("plain", count(len, kind === "map" ? "field" : "item")),
      h("code", `value ${TONES[kind]}`, text),
      path !== null && h("span", "tools", ...tools(path)),
    );
    element.prepend(line);
    return element;
  }

  /** @param {HTMLElement} name @param {string} path @param {HTMLElement} parent */
  function toggle(name, path, parent) {
    const control = h("button", "toggle label", name);
    /** @type {HTMLElement | undefined} */
    let children;
    /** @param {boolean} isOpen */
    function show(isOpen) {
      control.ariaExpanded = `${isOpen}`;
      opened[isOpen ? "add" : "delete"](path);
      if (isOpen) children ??= parent.appendChild(branch(path));
      if (children) children.hidden = !isOpen;
    }
    control.onclick = () => show(control.ariaExpanded === "false");
    show(opened.has(path));
    return control;
  }

  return h("div", "tree", branch(""));
}
