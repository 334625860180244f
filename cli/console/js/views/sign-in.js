// Signing in: by the first link, by the key from last time, or by a key that is typed.

import { read, redeemFirstLink } from "../api.js";
import { fill, form, h } from "../dom.js";
import { failure } from "../parts/widgets.js";
import { saveKey, savedKey } from "../session.js";
import { brand } from "./frame.js";

/** @import { Caller } from "../session.js" */

const FIRST_LINK = "#first=";

/** @returns {Promise<Caller>} */
export async function signIn() {
  // The link may be pasted into a tab that has the console open, which loads nothing by itself.
  addEventListener("hashchange", () => location.hash.startsWith(FIRST_LINK) && location.reload());
  try {
    if (location.hash.startsWith(FIRST_LINK)) await useFirstLink();
    return savedKey() ? await read("caller") : await askForKey();
  } catch (error) {
    return askForKey(error);
  }
}

async function useFirstLink() {
  const token = location.hash.slice(FIRST_LINK.length);
  history.replaceState(null, "", "#/");
  try {
    saveKey((await redeemFirstLink(token)).key);
  } catch (error) {
    if (!savedKey()) throw error;
  }
}

/** @param {unknown} [error] @returns {Promise<Caller>} */
function askForKey(error) {
  const key = h("input", { type: "password", required: true, pattern: " *pv_[\\w\\-]+ *" });
  key.placeholder = key.title = "pv_…";
  const problem = h("div", { hidden: !error }, !!error && failure(error));
  return new Promise((resolve) => {
    function attempt() {
      saveKey(key.value.trim());
      read("caller").then(resolve, (error) => (fill(problem, failure(error)).hidden = false));
    }
    const command = h("code", {}, "playervault api-key create NAME --role write");
    const page = form(
      "sign-in card stack",
      attempt,
      brand(),
      h("h1", {}, "Sign in"),
      h("label", "field", "API key", key),
      problem,
      h("button", "primary", "Sign in"),
      h("p", "muted", "Whoever runs the vault can make you a key:", h("br"), command),
    );
    fill(document.body, page);
    key.focus();
  });
}
