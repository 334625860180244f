// The vault's stores.

import { read, write } from "../api.js";
import { form, h } from "../dom.js";
import { bytes, count, localTime, whole } from "../format.js";
import { confirmChange } from "../parts/dialog.js";
import { pagedTable } from "../parts/listing.js";
import { badge, buttonFor, moment, notice } from "../parts/widgets.js";
import { go, place } from "../places.js";

/** @import { Store } from "../replies.js" */

/** @type {import("../parts/listing.js").Column<Store>[]} */
const COLUMNS = [
  { title: "Store", cell: name },
  { title: "Keys", right: true, cell: ({ keys }) => whole(keys) },
  { title: "Deleted keys", right: true, cell: ({ deleted_keys }) => whole(deleted_keys) },
  { title: "Size", right: true, cell: ({ size }) => bytes(size) },
  { title: "Last write", right: true, cell: ({ updated }) => moment(updated) },
  {
    title: "",
    right: true,
    cell: (store) =>
      store.deleted_until
        ? buttonFor("admin", "Undelete", () => undelete(store), "small")
        : buttonFor("admin", "Delete", () => remove(store), "small"),
  },
];

/** @param {URLSearchParams} parameters */
export function storesPage(parameters) {
  const [prefix, label] = [parameters.get("prefix") ?? "", "Name starts with"];
  const input = h("input", { type: "search", placeholder: label, ariaLabel: label, value: prefix });
  const filter = form("row", () => go(place("stores", { prefix: input.value })), input);
  const ifNone = prefix ? "No store matches." : "There is no store until a game saves.";
  return h(
    "div",
    "stack",
    h("div", "spread", h("h1", {}, "Stores"), filter),
    pagedTable(COLUMNS, (cursor) => read("stores", { prefix, cursor }), ifNone),
  );
}

/** @param {Store} store */
function name({ store, deleted_until: until }) {
  const state = until && badge("bad", `deleted, can come back until ${localTime(until).day}`);
  return h("span", "row", h("a", { href: place("keys", { store }) }, store), state);
}

/** @param {Store} store */
function remove({ store, keys }) {
  const warning = `This removes ${count(keys, "key")}, ends their sessions, and refuses joins and writes.`;
  const typed = h("input", { autocomplete: "off" });
  const submit = confirmChange({
    title: `Delete the store ${store}`,
    body: [
      notice("warn", `${warning} It can be undeleted for 30 days.`),
      h("label", "field", "Type its name", typed),
    ],
    verb: "Delete store",
    isDestructive: true,
    run: (reason) => change("stores/delete", store, reason, "Deleted"),
  });
  submit.disabled = true;
  typed.oninput = () => (submit.disabled = typed.value !== store);
}

/** @param {Store} store */
function undelete({ store }) {
  confirmChange({
    title: `Undelete the store ${store}`,
    body: [h("p", {}, "Its keys come back as they were, and players can join again.")],
    verb: "Undelete store",
    run: (reason) => change("stores/undelete", store, reason, "Brought back"),
  });
}

/** @type {(route: "stores/delete" | "stores/undelete", store: string, reason: string, done: string) => Promise<string>} */
async function change(route, store, reason, done) {
  const { keys, failed } = await write(route, { store }, { reason });
  const text = `${done} ${count(keys, "key")}.`;
  if (failed.length) throw new Error([`${text} These failed:`, ...failed].join("\n"));
  return text;
}
