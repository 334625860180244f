// Figures and times in words. A record's own numbers never pass through here.

const GROUPED = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} number */
export const whole = (number) => GROUPED.format(number);

/** @param {number} number */
export const short = (number) => SHORT.format(number < 1 ? Math.round(number * 100) / 100 : number);

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  const scaled = size / 1024 ** power;
  return `${Number(scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0))} ${units[power]}`;
}

/** @param {number} ms */
export const duration = (ms) => (ms < 1000 ? `${short(ms)} ms` : `${short(ms / 1000)} s`);

/** In the browser's zone. @param {string | number} time */
export function localTime(time) {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString();
  return { day: shifted.slice(0, 10), clock: shifted.slice(11, 19) };
}
