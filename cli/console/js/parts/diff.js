// The paths that differ between two values.

import { h } from "../dom.js";
import { count, whole } from "../format.js";
import { empty } from "./widgets.js";

/** @param {import("../replies.js").Diff} diff */
export function diffView({ items, total }) {
  if (total === 0) return empty("No differences.");
  const changes = items.map((change) =>
    h(
      "li",
      {},
      h("code", "path", change.path || "(whole value)"),
      change.old !== null && h("del", "bad", h("code", {}, change.old)),
      change.new !== null && h("ins", "good", h("code", {}, change.new)),
    ),
  );
  const rest = `These are the first ${whole(items.length)} of ${count(total, "change")}.`;
  return h("ul", "diff", ...changes, total > items.length && h("li", "muted", rest));
}
