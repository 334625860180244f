// How the vault and its servers are doing.

import { read } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, count, duration, short, whole } from "../format.js";
import { lineChart } from "../parts/chart.js";
import { table } from "../parts/listing.js";
import { badge, card, failure, moment, notice } from "../parts/widgets.js";
import { go, place } from "../places.js";

/** @import { Chart, Series } from "../parts/chart.js" */
/** @import { Column } from "../parts/listing.js" */
/** @import { Alert, Overview, Server } from "../replies.js" */

const REFRESH_MS = 2500;
const SPANS = { 900: "Last 15 minutes", 3600: "Last hour", 86400: "Last 24 hours" };

/** @type {(field: "requests" | "outcomes" | "bytes", tones: Record<string, Series["tone"]>) => Series[]} */
const inOrder = (field, tones) =>
  Object.entries(tones).map(([name, tone], at) => ({ name, tone, of: (it) => it[field][at] ?? 0 }));

/** @type {Chart[]} */
const CHARTS = [
  {
    title: "Requests a second",
    format: short,
    series: inOrder("requests", {
      Reads: "teal",
      Writes: "plum",
      Loads: "plain",
      Saves: "accent",
      Purchases: "good",
      Trades: "warn",
    }),
  },
  {
    title: "Outcomes a second",
    format: short,
    series: inOrder("outcomes", { Done: "good", Refused: "warn", Failed: "bad" }),
  },
  {
    title: "Latency",
    format: duration,
    series: [
      { name: "Median", tone: "accent", of: (point) => point.p50_ms },
      { name: "95%", tone: "teal", of: (point) => point.p95_ms },
      { name: "99%", tone: "plum", of: (point) => point.p99_ms },
    ],
  },
  {
    title: "Throughput a second",
    format: bytes,
    isBinary: true,
    series: inOrder("bytes", { Written: "accent", Read: "teal" }),
  },
  {
    title: "Storage",
    format: bytes,
    isBinary: true,
    series: [
      { name: "Values", tone: "accent", of: (point) => point.value_bytes },
      { name: "On disk", tone: "teal", of: (point) => point.disk_bytes },
    ],
  },
  {
    title: "Players online",
    format: short,
    series: [{ name: "Sessions", tone: "accent", of: (point) => point.sessions }],
  },
];

/** @type {Column<Alert>[]} */
const ALERTS = [
  { title: "State", cell: ({ until }) => (until ? badge("good", "over") : badge("bad", "firing")) },
  { title: "Cause", cell: ({ why }) => why },
  { title: "Since", cell: ({ since }) => moment(since) },
  { title: "Until", cell: ({ until }) => until && moment(until) },
];

/** @type {Column<Server>[]} */
const SERVERS = [
  {
    title: "Server",
    cell: (it) => h("span", "row", it.name, it.is_silent && badge("warn", "silent")),
  },
  { title: "Players", right: true, cell: (it) => whole(it.sessions) },
  { title: "Queued", right: true, cell: (it) => whole(it.queued) },
  { title: "Oldest unsaved change", right: true, cell: (it) => duration(it.oldest_unsaved_ms) },
];

/** @param {URLSearchParams} parameters */
export async function overviewPage(parameters) {
  const seconds = parameters.get("seconds") ?? "900";
  const options = Object.entries(SPANS).map(([value, name]) => h("option", { value }, name));
  const span = h("select", { ariaLabel: "Time span", value: seconds }, ...options);
  span.onchange = () => go(place("", { seconds: span.value }));
  const charts = CHARTS.map(lineChart);
  const [warnings, totals, lists] = [h("div", "stack"), h("dl", "figures"), h("div", "pair")];
  const page = h(
    "div",
    "stack",
    h("div", "spread", h("h1", {}, "Overview"), span),
    warnings,
    totals,
    h("div", "charts", ...charts.map(({ element }) => element)),
    lists,
  );

  async function refresh() {
    try {
      const overview = await read("overview", { seconds });
      fill(warnings, ...troubles(overview));
      fill(totals, ...figures(overview));
      charts.forEach(({ draw }) => draw(overview.points));
      const alerts = table(ALERTS, overview.alerts, "None since this server started.");
      const servers = table(SERVERS, overview.servers, "No game server is reporting.");
      fill(
        lists,
        card([h("h2", {}, "Alerts")], alerts),
        card([h("h2", {}, "Game servers")], servers),
      );
    } catch (error) {
      fill(warnings, failure(error));
    }
    warnings.hidden = !warnings.hasChildNodes();
    setTimeout(() => page.isConnected && refresh(), REFRESH_MS);
  }
  await refresh();
  return page;
}

/** @param {Overview} overview */
function troubles({ trouble, alerts }) {
  const firing = alerts.filter(({ until }) => !until);
  return [
    trouble && notice("bad", `The vault fails: ${trouble}`),
    ...firing.map(({ name, why }) => notice("bad", h("b", {}, `Alert ${name}: `), why)),
  ];
}

/** @param {Overview} overview */
function figures({ points, servers, stores, keys }) {
  const now = points.at(-1);
  if (!now) return [];
  const [done = 0, refused = 0, failed = 0] = now.outcomes;
  const all = done + refused + failed;
  const growth =
    (now.value_bytes ?? 0) - (points.find((it) => it.value_bytes !== null)?.value_bytes ?? 0);
  const reporting = servers.filter(({ is_silent }) => !is_silent).length;
  /** @type {(value: number | null, format: (value: number) => string) => string} */
  const known = (value, format) => (value === null ? "–" : format(value));
  return [
    ["Players online", whole(now.sessions), `on ${count(reporting, "server")}`],
    ["Requests a second", short(all), `${short(all && (100 * failed) / all)}% failed`],
    ["Median latency", known(now.p50_ms, duration), `99% within ${known(now.p99_ms, duration)}`],
    ["Keys", known(keys, whole), `in ${count(stores ?? 0, "store")}`],
    [
      "Values",
      known(now.value_bytes, bytes),
      `${growth < 0 ? "−" : "+"}${bytes(Math.abs(growth))} in this span`,
    ],
  ].map(([name, value, detail]) =>
    h("div", "card padded", h("dt", {}, name), h("dd", {}, value), h("dd", {}, detail)),
  );
}
