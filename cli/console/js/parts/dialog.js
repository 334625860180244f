// Dialogs over the page.

import { fill, form, h } from "../dom.js";
import { go } from "../places.js";
import { button, failure, toast } from "./widgets.js";

/**
 * The question before every change. It asks for a reason, and stays open if the change is refused.
 * @param {object} change
 * @param {string} change.title
 * @param {import("../dom.js").Child[]} change.body
 * @param {string} change.verb The label of the button that goes ahead.
 * @param {boolean} [change.isDestructive]
 * @param {string} [change.then] The place to show afterwards, if not the current one.
 * @param {(reason: string) => Promise<string>} change.run Makes it, and says what was done.
 * @returns {HTMLButtonElement} That button, to disable while the change is not ready.
 */
export function confirmChange({ title, body, verb, isDestructive, then, run }) {
  const reason = h("input", { required: true, placeholder: "A ticket number, or a few words" });
  const submit = h("button", isDestructive ? "primary bad" : "primary", verb);
  const problem = h("div", { hidden: true });

  async function goAhead() {
    // Nothing can be changed or sent twice meanwhile.
    content.inert = true;
    fill(submit, "Working…");
    try {
      const done = await run(reason.value);
      go(then);
      toast(done);
    } catch (error) {
      fill(problem, failure(error)).hidden = false;
      content.inert = false;
      fill(submit, verb);
      if (!dialog.isConnected) document.querySelector("main")?.prepend(problem);
    }
  }

  const content = form(
    "stack",
    goAhead,
    h("h2", {}, title),
    ...body,
    h("label", "field", "Reason", reason),
    problem,
    h(
      "footer",
      {},
      button("Cancel", () => dialog.close()),
      submit,
    ),
  );
  const dialog = open(title, content);
  return submit;
}

/** @param {string} title @param {Node} body */
export function inform(title, body) {
  const footer = h(
    "footer",
    {},
    button("Close", () => dialog.close()),
  );
  const dialog = open(title, h("div", "stack", h("h2", {}, title), body, footer));
}

/** @param {string} title @param {Node} content @returns {HTMLDialogElement} */
function open(title, content) {
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
