// The timeline of versions, and what the chosen one holds or has changed.

import { read } from "../../api.js";
import { fill, h } from "../../dom.js";
import { bytes } from "../../format.js";
import { diffView } from "../../parts/diff.js";
import { pager } from "../../parts/listing.js";
import { tree } from "../../parts/tree.js";
import { badge, button, buttonFor, card, empty, later, moment } from "../../parts/widgets.js";
import { recordPlace } from "../../places.js";
import { showPart, togglePin } from "./actions.js";
import { restore, versionBefore } from "./restore.js";

/** @import { Described, Target, Version } from "../../replies.js" */

/** @type {Record<string, import("../../parts/widgets.js").Tone>} */
const TONES = { purchase: "good", trade: "teal", admin: "warn", restore: "plum", remove: "bad" };
const VIEWS = { made: "What it changed", since: "Changes since", value: "Its value" };

/** @param {Target} target @param {Described} record @param {URLSearchParams} parameters */
export function historyTab(target, { latest }, parameters) {
  const [timeline, detail] = [h("div", "timeline"), h("div")];
  const options = Object.entries(VIEWS).map(([value, name]) => h("option", { value }, name));
  const view = h("select", { ariaLabel: "Show" }, ...options);
  const until = h("input", { type: "datetime-local", step: "1" });
  const autosaves = h("input", { type: "checkbox", checked: true });

  /** @param {Version} version @param {HTMLElement} entry */
  function choose(version, entry) {
    timeline.querySelector("[aria-current]")?.removeAttribute("aria-current");
    entry.ariaCurrent = "true";
    view.onchange = () => fill(detail, versionCard(target, version, latest, view));
    view.dispatchEvent(new Event("change"));
  }

  /** @param {string | null} time RFC 3339. The version of then is listed first, and chosen. */
  function list(time) {
    const entries = h("ul");
    const filter = { ...target, until: time, no_autosaves: !autosaves.checked };
    let isFirst = true;
    /** @param {Version} version */
    function show(version) {
      const entry = h("button", {}, ...summary(version, latest));
      entry.onclick = () => choose(version, entry);
      if (isFirst && timeline.contains(entries)) choose(version, entry);
      isFirst = false;
      return h("li", {}, entry);
    }
    /** @param {string | null} cursor */
    const load = (cursor) => read("record/versions", { ...filter, cursor });
    fill(detail);
    fill(timeline, entries, pager(entries, load, show, "No such version is kept."));
  }

  until.onchange = autosaves.onchange = () => list(until.value ? endOfSecond(until.value) : null);
  list(parameters.get("until"));
  const heading = [h("h2", {}, "Versions"), h("label", "muted", autosaves, "Autosaves")];
  const versions = card(heading, h("label", "jump muted", "Go back to", until), timeline);
  return h("div", "with-timeline", versions, detail);
}

/** @param {string} localTime */
const endOfSecond = (localTime) => new Date(new Date(localTime).getTime() + 999).toISOString();

/** @param {Version} version @param {Version} latest */
function summary({ version, time, causes, deleted, size, pinned, actor, reason }, latest) {
  return [
    h(
      "span",
      "row",
      h("b", {}, `Version ${version}`),
      ...causes.map((cause) => badge(TONES[cause] ?? "plain", cause)),
      pinned && badge("accent", "pinned"),
      version === latest.version && badge("accent", "current"),
    ),
    h("span", "muted", moment(time), !deleted && ` · ${bytes(size)}`, actor && ` · ${actor}`),
    reason && h("span", {}, reason),
  ];
}

/** @param {Target} target @param {Version} chosen @param {Version} latest @param {HTMLSelectElement} view */
function versionCard(target, chosen, latest, view) {
  const { version, deleted } = chosen;
  const isCurrent = version === latest.version;
  /** @param {string} path */
  const tools = (path) => [
    button("JSON", () => showPart({ ...target, version, path }), "small"),
    ...(isCurrent
      ? []
      : [buttonFor("write", "Restore", () => restore(target, version, path), "small")]),
  ];
  const value = () =>
    deleted ? empty("This version is a removal.") : tree(target, version, tools);

  async function content() {
    if (view.value === "value") return value();
    const from = view.value === "since" ? version : (await versionBefore(target, chosen))?.version;
    if (from === undefined)
      return h("div", {}, caption("No earlier version is kept. It holds:"), value());
    const to = view.value === "since" ? latest.version : version;
    const diff = await read("record/diff", { ...target, from, to });
    return h("div", {}, caption(`From version ${from} to version ${to}`), diffView(diff));
  }

  const buttons = h(
    "div",
    "row",
    view,
    buttonFor("write", chosen.pinned ? "Unpin" : "Pin", () => togglePin(target, chosen)),
    !isCurrent &&
      buttonFor("write", "Restore this version", () => restore(target, version), "primary"),
  );
  const link = h(
    "a",
    { href: recordPlace(target, { tab: "history", until: chosen.time }) },
    `Version ${version}`,
  );
  return card([h("h2", {}, link), buttons], later(content));
}

/** @param {string} text */
const caption = (text) => h("p", "caption muted", text);
