// What an operator can do to a record, other than restore it.

import { read, write } from "../../api.js";
import { h } from "../../dom.js";
import { confirmChange, inform } from "../../parts/dialog.js";
import { later, notice } from "../../parts/widgets.js";

/** @import { Target, Version } from "../../replies.js" */
/** @typedef {Target & {version: number, path: string}} Part A path in the version that is on the page. */

/** @param {Part} part */
const nameOf = ({ key, path }) => (path ? `${path} of ${key}` : key);

/** The JSON stays text all the way, so no number is rounded. @param {Part} part */
async function jsonBox(part) {
  const value = await read("record/json", part);
  const rows = Math.min(value.split("\n", 18).length + 1, 18);
  return h("textarea", { value, rows, selectionEnd: 0, spellcheck: false, ariaLabel: "JSON" });
}

/** @param {Part} part */
export function showPart(part) {
  inform(
    nameOf(part),
    later(async () => Object.assign(await jsonBox(part), { readOnly: true })),
  );
}

/** @param {Part} part */
export function editPart(part) {
  const box = jsonBox(part);
  const hint =
    "Only what you change is written, and only if it is still as shown here. A player who is online stays.";
  confirmChange({
    title: `Edit ${nameOf(part)}`,
    body: [h("p", "muted", hint), later(() => box)],
    verb: "Save",
    run: async (reason) => edit(part, reason, { set: (await box).value }),
  });
  box.then(
    (loaded) => setTimeout(() => loaded.focus()),
    () => {},
  );
}

/** @param {Part} part */
export function removePart(part) {
  confirmChange({
    title: `Remove ${nameOf(part)}`,
    body: [h("p", {}, "It stays in the history. A player who is online stays.")],
    verb: "Remove",
    isDestructive: true,
    run: (reason) => edit(part, reason, "remove"),
  });
}

/** @param {Part} part @param {string} reason @param {{set: string} | "remove"} step */
async function edit(part, reason, step) {
  const { version, changes } = await write("record/edit", part, { reason, step });
  return changes ? `Saved as version ${version}.` : "Nothing was changed.";
}

/** @param {Target} target @param {number} version */
export function deleteKey(target, version) {
  confirmChange({
    title: `Delete ${target.key}`,
    body: [
      notice(
        "warn",
        "The game will see no value here. It can be undeleted while its history is kept, so this is no erasure.",
      ),
    ],
    verb: "Delete",
    isDestructive: true,
    run: async (reason) => {
      const done = await write("record/delete", { ...target, version }, { reason });
      return `Deleted in version ${done.version}.`;
    },
  });
}

/** @param {Target} target @param {string} holder */
export function endSession(target, holder) {
  const warning = `${holder} is asked to save and let go. If it has not after five seconds, its unsaved changes are lost.`;
  confirmChange({
    title: `End the session of ${target.key}`,
    body: [notice("warn", warning)],
    verb: "End session",
    isDestructive: true,
    run: (reason) =>
      write("record/unlock", target, { reason }).then(() => "The session has ended."),
  });
}

/** @param {Target} target @param {Version} version */
export function togglePin(target, { version, pinned }) {
  const verb = pinned ? "Unpin" : "Pin";
  confirmChange({
    title: `${verb} version ${version} of ${target.key}`,
    body: [h("p", {}, pinned ? "Retention may then drop it." : "It is then kept for good.")],
    verb,
    run: async (reason) => {
      await write("record/pin", { ...target, version, pinned: !pinned }, { reason });
      return `Version ${version} is ${pinned ? "not " : ""}pinned.`;
    },
  });
}
