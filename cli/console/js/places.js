// Each page has an address after the #, which can be pasted into a ticket.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Parameters */
/** @typedef {{store: string, scope: string, key: string}} Target */

export const GLOBAL_SCOPE = "global";

/** @param {Parameters} parameters Those that are empty or false are left out. */
export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text && `?${text}`;
}

/** @type {(page: string, parameters?: Parameters) => string} */
export const place = (page, parameters = {}) => `#/${page}${query(parameters)}`;

/** @type {(target: Target, more?: Parameters) => string} */
export const recordPlace = ({ store, scope, key }, more) =>
  place("record", { store, scope: scope !== GLOBAL_SCOPE && scope, key, ...more });

export function currentPlace() {
  const [page = "", parameters] = location.hash.slice(2).split("?");
  return { page, parameters: new URLSearchParams(parameters) };
}

/** Draws the page from fresh data, also if it is the current one. */
export function go(to = location.hash) {
  if (to !== location.hash) history.pushState(null, "", to);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
