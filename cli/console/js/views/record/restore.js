// A restore of a record or of a part of it, after the same preview as the tool gives.

import { Refusal, read, write } from "../../api.js";
import { fill, h } from "../../dom.js";
import { confirmChange, inform } from "../../parts/dialog.js";
import { diffView } from "../../parts/diff.js";
import { empty, failure, notice } from "../../parts/widgets.js";
import { recordPlace } from "../../places.js";

/** @import { Delivery, Target, Version } from "../../replies.js" */

const [OUTDATED, CUTS_A_TRADE] = [409, 422];

/** Retention leaves gaps in the numbers. @param {Target} target @param {Version} later */
export async function versionBefore(target, later) {
  const { items } = await read("record/versions", { ...target, until: later.time });
  return items.find(({ version }) => version < later.version);
}

/** @param {Target} target @param {Version} removal */
export async function undelete(target, removal) {
  try {
    const before = await versionBefore(target, removal);
    if (!before || before.deleted)
      throw new Error("the version before this one holds no value, or is no longer kept");
    restore(target, before.version);
  } catch (error) {
    inform(`Undelete ${target.key}`, failure(error));
  }
}

/** @param {Target} target @param {number} version */
export function restore(target, version, path = "") {
  const partners = partnerChoice(!path);
  const tradeField = h(
    "label",
    { className: "field", hidden: true },
    "It has traded since",
    partners,
  );
  const again = h("input", { type: "checkbox", checked: true });
  const againField = h("label", { hidden: true }, again, "Deliver later purchases and gifts again");
  const shown = h("div", "stack preview");
  const choices = () => ({
    ...target,
    version,
    path,
    partners: partners.value,
    no_redeliver: !again.checked,
  });
  /** What the preview on the page was made from. @type {{seen: number, redeliver: Set<string>} | undefined} */
  let previewed;
  let newest = 0;

  async function preview() {
    const number = ++newest;
    submit.disabled = true;
    fill(shown, empty("Working out what would change…"));
    const outcome = await read("record/restore", choices()).catch(
      (/** @type {Error} */ error) => error,
    );
    if (number !== newest) return;
    if (outcome instanceof Error) {
      tradeField.hidden &&= !(outcome instanceof Refusal && outcome.status === CUTS_A_TRADE);
      fill(shown, failure(outcome));
      return;
    }
    const { seen, changes, side_effects, later } = outcome;
    previewed = { seen, redeliver: new Set() };
    againField.hidden = !!path || (later.length === 0 && partners.value !== "include");
    fill(
      shown,
      side_effects.length > 0 && notice("warn", side_effects.join("\n")),
      diffView(changes),
      later.length > 0 && deliveries(later, path ? previewed.redeliver : undefined),
    );
    submit.disabled = false;
  }

  /** @param {string} reason */
  async function run(reason) {
    const body = { reason, seen: previewed?.seen, redeliver: [...(previewed?.redeliver ?? [])] };
    const done = await write("record/restore", choices(), body).catch((error) => {
      if ([OUTDATED, CUTS_A_TRADE].includes(error.status)) preview();
      throw error;
    });
    if (done.failed.length)
      throw new Error(["These keys stay as they were:", ...done.failed].join("\n"));
    return done.version
      ? `Restored version ${version} as version ${done.version}.`
      : "Nothing had to change.";
  }

  const hint = "This writes a new version, so it can be undone.";
  const submit = confirmChange({
    title: `Restore ${path && `${path} of `}${target.key} to version ${version}`,
    body: [h("p", "muted", hint), shown, tradeField, againField],
    verb: "Restore",
    then: recordPlace(target, { tab: "history" }),
    run,
  });
  partners.onchange = again.onchange = preview;
  preview();
}

/** @param {boolean} isWhole A part cannot take partners along. */
const partnerChoice = (isWhole) =>
  h(
    "select",
    {},
    h("option", { value: "" }, "Choose what becomes of its partners"),
    isWhole && h("option", { value: "include" }, "Take the partners back to the same moment"),
    h(
      "option",
      { value: "leave" },
      "Leave the partners as they are, which duplicates what they got",
    ),
  );

/** @param {Delivery[]} later @param {Set<string>} [chosen] If each can be chosen to come again. */
function deliveries(later, chosen) {
  const lines = later.map(({ id, kind, product, quantity }) => {
    const box = chosen && h("input", { type: "checkbox" });
    box?.addEventListener("change", () => chosen?.[box.checked ? "add" : "delete"](id));
    return h("label", {}, box, `${quantity} × ${product}`, h("span", "muted", `${kind} ${id}`));
  });
  const title = `Delivered since then${chosen ? ", and again only if you tick it" : ""}`;
  return h("div", "choices", h("h3", {}, title), ...lines);
}
