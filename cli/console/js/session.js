// Who is signed in. The key is kept by origin, with its port, which a cookie would not be.

/** @typedef {"read" | "write" | "admin"} Role */
/** @typedef {{name: string, role: Role}} Caller */

const ITEM = "playervault-key";
/** @type {Role[]} Each includes those before it. */
const ROLES = ["read", "write", "admin"];

/** @type {Caller | undefined} */
let caller;

export const savedKey = () => localStorage.getItem(ITEM);

/** @param {string} key */
export const saveKey = (key) => localStorage.setItem(ITEM, key);

/** @param {Caller} known */
export function begin(known) {
  caller = known;
  // Another tab has signed out, or in as someone else.
  addEventListener("storage", () => location.reload());
}

export function signOut() {
  localStorage.removeItem(ITEM);
  if (caller) location.reload();
}

/** It only spares a refusal: the server decides. @param {Role} role */
export const may = (role) => !!caller && ROLES.indexOf(caller.role) >= ROLES.indexOf(role);
