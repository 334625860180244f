// What a player has bought, been given and traded.

import { read } from "../../api.js";
import { h } from "../../dom.js";
import { pagedTable } from "../../parts/listing.js";
import { badge, moment } from "../../parts/widgets.js";
import { recordPlace } from "../../places.js";

/** @import { Column } from "../../parts/listing.js" */
/** @import { Receipt, Target, Trade } from "../../replies.js" */

/** @type {Record<string, import("../../parts/widgets.js").Tone>} */
const TONES = { delivered: "good", pending: "warn", refunded: "bad" };

/** @param {Target} target */
export function purchasesTab(target) {
  /** @param {Receipt} receipt */
  const details = ({ key, source, actor, reason, payload }) =>
    [key !== target.key && `for ${key}`, source, actor, reason, payload]
      .filter(Boolean)
      .join(" · ");
  /** @type {Column<Receipt>[]} */
  const columns = [
    { title: "Time", cell: ({ time }) => moment(time) },
    { title: "Kind", cell: ({ kind }) => kind },
    { title: "Product", cell: ({ quantity, product }) => `${quantity} × ${product}` },
    { title: "State", cell: ({ state }) => badge(TONES[state] ?? "plain", state) },
    { title: "Id", cell: ({ id }) => h("code", {}, id) },
    { title: "Details", cell: details },
  ];
  const ifNone = "No purchases, gifts or refunds.";
  return pagedTable(columns, (cursor) => read("record/purchases", { ...target, cursor }), ifNone);
}

/** @param {Target} target */
export function tradesTab(target) {
  /** @type {(target: Target, time: string, text: string) => HTMLElement} */
  const link = (target, time, text) =>
    h("a", { href: recordPlace(target, { tab: "history", until: time }) }, text);
  /** @param {Trade} trade */
  function others({ partners, gifts, time }) {
    const names = partners.map((it) =>
      it
        ? link(it, time, it.store === target.store ? it.key : `${it.store} / ${it.key}`)
        : badge("plain", "erased"),
    );
    return h("span", "row", ...names, ...gifts.map((id) => badge("plum", `gift ${id}`)));
  }
  /** @type {Column<Trade>[]} */
  const columns = [
    { title: "Time", cell: ({ time }) => moment(time) },
    { title: "Changes", cell: ({ version, time }) => link(target, time, `Version ${version}`) },
    { title: "With", cell: others },
    { title: "Cause", cell: ({ causes }) => causes.join(", ") },
    { title: "Id", cell: ({ id }) => h("code", {}, id) },
  ];
  const ifNone = "No trades in the history that is kept.";
  return pagedTable(columns, (cursor) => read("record/trades", { ...target, cursor }), ifNone);
}
