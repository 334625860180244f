// Lists and tables that fetch one page at a time.

import { fill, h } from "../dom.js";
import { button, empty, failure } from "./widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Page } from "../replies.js" */

/**
 * @template T
 * @typedef {{title: string, cell: (item: T) => Child, right?: boolean}} Column
 */

/**
 * Adds each page to `list`, and returns what goes below it: a button for more, or a message.
 * @template T
 * @param {Element} list
 * @param {(cursor: string | null) => Promise<Page<T>>} load
 * @param {(item: T) => Node} show
 * @param {string} ifNone
 */
export function pager(list, load, show, ifNone) {
  const foot = h("div", "more");
  /** @param {string | null} cursor */
  async function add(cursor) {
    fill(foot, h("span", "muted", "Loading…"));
    try {
      const { items, next } = await load(cursor);
      list.append(...items.map(show));
      const more = next !== null && button("Show more", () => add(next), "small");
      fill(foot, more || (!list.hasChildNodes() && empty(ifNone)));
    } catch (error) {
      fill(foot, failure(error));
    }
  }
  add(null);
  return foot;
}

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {(cursor: string | null) => Promise<Page<T>>} load
 * @param {string} ifNone
 */
export function pagedTable(columns, load, ifNone) {
  const body = h("tbody");
  const foot = pager(body, load, (item) => row(columns, item), ifNone);
  return h("div", "card scrolls", h("table", {}, head(columns), body), foot);
}

/** @type {<T>(columns: Column<T>[], items: T[], ifNone: string) => HTMLElement} */
export function table(columns, items, ifNone) {
  const body = h("tbody", {}, ...items.map((item) => row(columns, item)));
  return items.length ? h("div", "scrolls", h("table", {}, head(columns), body)) : empty(ifNone);
}

/** @type {<T>(columns: Column<T>[]) => HTMLElement} */
const head = (columns) =>
  h("thead", {}, h("tr", {}, ...columns.map((it) => h("th", it.right ? "right" : {}, it.title))));

/** @type {<T>(columns: Column<T>[], item: T) => HTMLElement} */
const row = (columns, item) =>
  h("tr", {}, ...columns.map((it) => h("td", it.right ? "right" : {}, it.cell(item))));
