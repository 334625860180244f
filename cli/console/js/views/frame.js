// The bar above every page.

import { form, h } from "../dom.js";
import { badge, button } from "../parts/widgets.js";
import { currentPlace, go, place } from "../places.js";
import { signOut } from "../session.js";

export const brand = () =>
  h("span", "brand", h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "playervault");

/** @param {import("../session.js").Caller} caller @param {Node} content */
export function frame({ name, role }, content) {
  const { page, parameters } = currentPlace();
  const label = "Find a player by user id, or a key by its start";
  const text = parameters.get("text") ?? "";
  const search = h("input", { type: "search", placeholder: label, ariaLabel: label, value: text });
  /** @type {(title: string, to: string, isCurrent: boolean) => HTMLElement} */
  const link = (title, to, isCurrent) =>
    h("a", { href: place(to), ariaCurrent: isCurrent ? "page" : null }, title);
  const find = () => search.value.trim() && go(place("search", { text: search.value.trim() }));
  const bar = h(
    "header",
    "top",
    brand(),
    h("nav", {}, link("Overview", "", !page), link("Stores", "stores", !!page)),
    form({ role: "search" }, find, search),
    h("div", "row", name, badge("plain", role), button("Sign out", signOut, "small")),
  );
  return [bar, h("main", {}, content)];
}
