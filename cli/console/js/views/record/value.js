// The current value, and what is known about it.

import { h } from "../../dom.js";
import { bytes, whole } from "../../format.js";
import { tree } from "../../parts/tree.js";
import { button, buttonFor, card, empty, moment } from "../../parts/widgets.js";
import { may } from "../../session.js";
import { editPart, removePart, showPart } from "./actions.js";

/** @import { Described, Target } from "../../replies.js" */

/** @param {Target} target @param {Described} record */
export function valueTab(target, record) {
  const { version, deleted } = record.latest;
  /** @param {string} path */
  const tools = (path) => {
    const part = { ...target, version, path };
    if (!may("write")) return [button("JSON", () => showPart(part), "small")];
    const edit = button("Edit", () => editPart(part), "small");
    return path ? [edit, button("Remove", () => removePart(part), "small")] : [edit];
  };
  const all = { ...target, version, path: "" };
  const buttons = h(
    "div",
    "row",
    button("Show JSON", () => showPart(all)),
    buttonFor("write", "Edit JSON", () => editPart(all)),
  );
  const value = card(
    [h("h2", {}, `Version ${whole(version)}`), !deleted && buttons],
    deleted
      ? empty("The key is deleted. Its history has the earlier values.")
      : tree(target, version, tools),
  );
  return h("div", "with-aside", value, facts(record));
}

/** @param {Described} record */
function facts({ latest, created, schema, metadata, user_ids, holder }) {
  const all = {
    Lock: holder === null ? "None" : `Held by ${holder}. The value is its last save.`,
    Saved: moment(latest.time),
    Cause: latest.causes.join(", "),
    "Changed by": latest.actor,
    Reason: latest.reason,
    Size: !latest.deleted && bytes(latest.size),
    Created: moment(created),
    Schema: `${schema}`,
    "User ids": user_ids.join(", "),
    Metadata: metadata && h("code", {}, metadata),
  };
  const known = Object.entries(all).filter(([, fact]) => fact);
  const rows = known.map(([name, fact]) => h("div", {}, h("dt", {}, name), h("dd", {}, fact)));
  return h("dl", "card padded facts", ...rows);
}
