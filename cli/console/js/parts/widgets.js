// Small pieces that every page uses.

import { fill, h } from "../dom.js";
import { localTime } from "../format.js";
import { may } from "../session.js";

/** @import { Child } from "../dom.js" */
/** @typedef {"accent" | "good" | "warn" | "bad" | "teal" | "plum" | "plain"} Tone */

const TOAST_MS = 6000;

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => h("span", `badge ${tone}`, text);

/** @type {(tone: Tone, ...children: Child[]) => HTMLElement} */
export const notice = (tone, ...children) =>
  h("p", { className: `notice ${tone}`, role: tone === "bad" ? "alert" : null }, ...children);

/** @param {string} text */
export const empty = (text) => h("p", "empty", text);

/** @param {unknown} error */
export function failure(error) {
  const message = error instanceof Error ? error.message : `${error}`;
  return notice("bad", message.charAt(0).toUpperCase() + message.slice(1));
}

/** @param {string} text */
export function toast(text) {
  const shown = h("p", { className: "toast notice good", role: "status" }, text);
  document.body.append(shown);
  setTimeout(() => shown.remove(), TOAST_MS);
}

/** @type {(heading: Child[], ...children: Child[]) => HTMLElement} */
export const card = (heading, ...children) =>
  h("section", "card", h("header", "spread", ...heading), ...children);

/** @param {string} time */
export function moment(time) {
  const { day, clock } = localTime(time);
  return h("time", { dateTime: time, title: time }, `${day} ${clock}`);
}

/** @type {(label: string, onclick: () => unknown, className?: string) => HTMLButtonElement} */
export const button = (label, onclick, className = "") =>
  h("button", { type: "button", className, onclick }, label);

/** @type {(role: import("../session.js").Role, ...rest: Parameters<typeof button>) => HTMLButtonElement} */
export function buttonFor(role, ...rest) {
  const refused = { disabled: true, title: `This needs the role ${role}` };
  return Object.assign(button(...rest), may(role) ? {} : refused);
}

/** A place for what `load` gives, or for its error. @param {() => Promise<Child>} load */
export function later(load) {
  const slot = h("div", {}, empty("Loading…"));
  load()
    .catch(failure)
    .then((loaded) => fill(slot, loaded));
  return slot;
}
