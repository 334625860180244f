// A line chart over time. Its legend gives the newest values, or those under the pointer.

import { fill, h, svg } from "../dom.js";
import { localTime } from "../format.js";

/** @import { Point } from "../replies.js" */
/**
 * @typedef {{name: string, tone: import("./widgets.js").Tone, of: (point: Point) => number | null}} Series
 * @typedef {{title: string, series: Series[], format: (value: number) => string, isBinary?: boolean}} Chart
 */

const [WIDTH, HEIGHT] = [400, 150];
const [LEFT, RIGHT, TOP, BOTTOM] = [54, WIDTH, 8, HEIGHT - 20];
/** The time axis is no shorter, so that the first samples are not stretched across it. */
const SHORTEST_MS = 60_000;

/** @param {Chart} chart @returns {{element: HTMLElement, draw: (points: Point[]) => void}} */
export function lineChart({ title, series, format, isBinary }) {
  const plot = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title });
  const [when, legend] = [h("span", "muted"), h("ul", "legend")];
  const heading = h("div", "spread", h("h2", {}, title), when);
  /** Where the pointer is, in the plot's units. @type {number | undefined} */
  let pointer;

  /** @param {Point[]} points */
  function draw(points) {
    const end = points.at(-1)?.unix_ms ?? Date.now();
    const start = Math.min(points[0]?.unix_ms ?? end, end - SHORTEST_MS);
    const values = series.flatMap(({ of }) => points.map((point) => of(point) ?? 0));
    const top = roundUp(Math.max(0, ...values), isBinary);
    /** @param {number} time */
    const x = (time) => LEFT + ((time - start) / (end - start)) * (RIGHT - LEFT);
    /** @param {number} value */
    const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);

    const levels = [0, top / 2, top].flatMap((level) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(level)}H${RIGHT}` }),
      svg(
        "text",
        { x: LEFT - 8, y: y(level) + 4, "text-anchor": "end" },
        level ? format(level) : "0",
      ),
    ]);
    const times = Object.entries({ start, middle: (start + end) / 2, end }).map(([anchor, time]) =>
      svg("text", { x: x(time), y: HEIGHT - 2, "text-anchor": anchor }, localTime(time).clock),
    );
    const lines = series.toReversed().flatMap(({ tone, of }) => {
      const known = points.filter((point) => of(point) !== null);
      const corners = known.map((point) => `${x(point.unix_ms)} ${y(of(point) ?? 0)}`).join("L");
      const floor = `V${BOTTOM}H${x(known[0]?.unix_ms ?? end)}Z`;
      if (!corners) return [];
      return [
        svg("path", { class: `area ${tone}`, d: `M${corners}${floor}` }),
        svg("path", { class: `line ${tone}`, d: `M${corners}h0` }),
      ];
    });
    const cursor = svg("path", { class: "cursor" });
    fill(plot, ...levels, ...times, ...lines, cursor);

    function describe() {
      /** @param {Point} point */
      const distance = (point) => Math.abs(x(point.unix_ms) - (pointer ?? RIGHT));
      const [point] = points.toSorted((a, b) => distance(a) - distance(b));
      const pointed = pointer === undefined ? undefined : point;
      cursor.setAttribute("d", pointed ? `M${x(pointed.unix_ms)} ${TOP}V${BOTTOM}` : "");
      fill(when, pointed && localTime(pointed.unix_ms).clock);
      const entries = series.map(({ name, tone, of }) => {
        const value = point ? of(point) : null;
        return h("li", tone, `${name} `, h("b", {}, value === null ? "–" : format(value)));
      });
      fill(legend, ...entries);
    }
    plot.onpointermove = plot.onpointerleave = ({ type, clientX }) => {
      const { left, width } = plot.getBoundingClientRect();
      pointer = type === "pointermove" ? ((clientX - left) / width) * WIDTH : undefined;
      describe();
    };
    describe();
  }

  return { element: h("section", "card padded chart", heading, plot, legend), draw };
}

/** The next round figure, whose half is round too. @param {number} value */
function roundUp(value, isBinary = false) {
  if (isBinary) return 2 ** Math.ceil(Math.log2(Math.max(value, 2)));
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 0.1)));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}
