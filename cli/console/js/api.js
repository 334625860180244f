// Requests to the server.

import { query } from "./places.js";
import { savedKey, signOut } from "./session.js";

/** @import { Parameters } from "./places.js" */
/** @import { Reads, Writes } from "./replies.js" */

const LONGEST_WAIT_S = 5;

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {<Route extends keyof Reads>(route: Route, parameters?: Parameters) => Promise<Reads[Route]>} */
export const read = (route, parameters = {}) => withKey(route + query(parameters), {});

/**
 * @template {keyof Writes} Route
 * @param {Route} route
 * @param {Parameters} parameters
 * @param {{reason: string} & Record<string, unknown>} body
 * @returns {Promise<Writes[Route]>}
 */
export const write = (route, parameters, body) =>
  withKey(route + query(parameters), { method: "POST", body: JSON.stringify(body) });

/** @type {(token: string) => Promise<{key: string}>} */
export const redeemFirstLink = (token) =>
  send("first-link", { method: "POST", headers: { "x-first-link": token } });

/** @param {string} path @param {RequestInit} request */
async function withKey(path, request) {
  try {
    return await send(path, { ...request, headers: { "x-api-key": savedKey() ?? "" } });
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) signOut();
    throw error;
  }
}

/** @param {string} path @param {RequestInit} request */
async function send(path, request) {
  const attempt = () =>
    fetch(`api/${path}`, request).catch(() => {
      const doubt = request.method ? "; the change may or may not have been made" : "";
      throw new Error(`the server does not answer${doubt}`);
    });
  let response = await attempt();
  // A large record can put the key over its rate for a moment. Nothing was done then.
  const wait = Number(response.headers.get("retry-after"));
  if (response.status === 429 && wait > 0 && wait <= LONGEST_WAIT_S) {
    await new Promise((resolve) => setTimeout(resolve, wait * 1000));
    response = await attempt();
  }
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  const message = body?.errors?.[0]?.message ?? `the server answered ${response.status}`;
  throw new Refusal(response.status, message);
}
