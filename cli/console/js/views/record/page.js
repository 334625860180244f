// One key: its state, and a tab for each thing that there is to know of it.

import { read } from "../../api.js";
import { h } from "../../dom.js";
import { badge, button, buttonFor } from "../../parts/widgets.js";
import { GLOBAL_SCOPE, go, place, recordPlace } from "../../places.js";
import { deleteKey, endSession } from "./actions.js";
import { historyTab } from "./history.js";
import { purchasesTab, tradesTab } from "./ledger.js";
import { undelete } from "./restore.js";
import { valueTab } from "./value.js";

/** @import { Described, Target } from "../../replies.js" */

/** @type {{name: string, draw: (target: Target, record: Described, parameters: URLSearchParams) => Node}[]} */
const TABS = [
  { name: "Value", draw: valueTab },
  { name: "History", draw: historyTab },
  { name: "Purchases", draw: purchasesTab },
  { name: "Trades", draw: tradesTab },
];

/** @param {URLSearchParams} parameters */
export async function recordPage(parameters) {
  const [store, key] = [parameters.get("store") ?? "", parameters.get("key") ?? ""];
  const target = { store, scope: parameters.get("scope") ?? GLOBAL_SCOPE, key };
  const record = await read("record", target);
  const { holder, latest } = record;

  const shown = TABS.find(({ name }) => name.toLowerCase() === parameters.get("tab")) ?? TABS[0];
  const tabs = TABS.map((tab) => {
    const href = recordPlace(target, { tab: tab.name.toLowerCase() });
    return h("a", { href, ariaCurrent: tab === shown ? "page" : null }, tab.name);
  });
  const trail = h(
    "p",
    "muted",
    h("a", { href: place("stores") }, "Stores"),
    " / ",
    h("a", { href: place("keys", { store }) }, store),
    target.scope !== GLOBAL_SCOPE && ` / ${target.scope}`,
  );
  const title = h(
    "div",
    "row",
    h("h1", {}, key),
    holder === null ? badge("plain", "not in use") : badge("good", `in use on ${holder}`),
    latest.deleted && badge("bad", "deleted"),
  );
  return h(
    "div",
    "stack",
    h("div", "spread", h("div", {}, trail, title), actions(target, record)),
    h("nav", "tabs", ...tabs),
    shown?.draw(target, record, parameters),
  );
}

/** @param {Target} target @param {Described} record */
function actions(target, { holder, latest }) {
  const remove = buttonFor("write", "Delete", () => deleteKey(target, latest.version));
  if (holder !== null) Object.assign(remove, { disabled: true, title: "End its session first" });
  return h(
    "div",
    "row",
    button("Refresh", () => go()),
    holder !== null && buttonFor("write", "End session", () => endSession(target, holder)),
    latest.deleted
      ? buttonFor("write", "Undelete", () => undelete(target, latest), "primary")
      : remove,
  );
}
