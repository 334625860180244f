// The keys of one store, and those that a search finds in all of them.

import { read } from "../api.js";
import { form, h } from "../dom.js";
import { bytes, whole } from "../format.js";
import { pagedTable } from "../parts/listing.js";
import { badge, moment } from "../parts/widgets.js";
import { GLOBAL_SCOPE, go, place, recordPlace } from "../places.js";

/** @import { Key } from "../replies.js" */
/** @typedef {import("../parts/listing.js").Column<Key>} Column */

/** @type {Column} */
const NAME = {
  title: "Key",
  cell: (key) =>
    h(
      "span",
      "row",
      h("a", { href: recordPlace(key) }, key.key),
      key.scope !== GLOBAL_SCOPE && badge("plain", `scope ${key.scope}`),
      key.deleted && badge("bad", "deleted"),
    ),
};

/** @type {Column[]} */
const DETAILS = [
  { title: "Version", right: true, cell: ({ version }) => whole(version) },
  { title: "Size", right: true, cell: ({ size, deleted }) => !deleted && bytes(size) },
  { title: "Last write", right: true, cell: ({ time }) => moment(time) },
];

/** @param {URLSearchParams} parameters */
export function keysPage(parameters) {
  /** @type {(name: string, label: string, type: string) => HTMLInputElement} */
  const input = (name, label, type) =>
    h("input", { type, placeholder: label, ariaLabel: label, value: parameters.get(name) ?? "" });
  const store = parameters.get("store");
  const prefix = input("prefix", "Key starts with", "search");
  const scope = input("scope", "Scope", "text");
  const deleted = h("input", { type: "checkbox", checked: parameters.has("deleted") });
  const chosen = () => ({
    store,
    prefix: prefix.value,
    scope: scope.value,
    deleted: deleted.checked,
  });
  const [shown, apply] = [chosen(), () => go(place("keys", chosen()))];
  deleted.onchange = apply;
  return h(
    "div",
    "stack",
    h("div", {}, h("a", { href: place("stores") }, "Stores"), h("h1", {}, store)),
    form(
      "row filters",
      apply,
      prefix,
      scope,
      h("button", {}, "Filter"),
      h("label", {}, deleted, "Deleted keys too"),
    ),
    pagedTable(
      [NAME, ...DETAILS],
      (cursor) => read("keys", { ...shown, cursor }),
      "No key matches.",
    ),
  );
}

/** @param {URLSearchParams} parameters */
export function searchPage(parameters) {
  const text = parameters.get("text") ?? "";
  /** @type {Column} */
  const store = {
    title: "Store",
    cell: ({ store, key }) =>
      h("a", { href: place("keys", { store, prefix: key.startsWith(text) && text }) }, store),
  };
  const hint =
    "First the records of the user with this id, then up to 20 keys a store that start with it.";
  return h(
    "div",
    "stack",
    h("div", {}, h("h1", {}, `Search for ${text}`), h("p", "muted", hint)),
    pagedTable(
      [NAME, store, ...DETAILS],
      (cursor) => read("search", { text, cursor }),
      "Nothing was found.",
    ),
  );
}
