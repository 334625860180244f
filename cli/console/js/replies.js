// The shapes of what `cli/src/server/console` answers. Stored values are JSON text in strings.

/**
 * @template T
 * @typedef {{items: T[], next: string | null}} Page
 */

/**
 * @typedef {import("./places.js").Target} Target
 * @typedef {{store: string, keys: number, deleted_keys: number, size: number, updated: string,
 *   deleted_until: string | null}} Store
 * @typedef {Target & {version: number, time: string, deleted: boolean, size: number}} Key
 * @typedef {{version: number, time: string, causes: string[], deleted: boolean, size: number,
 *   pinned: boolean, actor: string | null, reason: string | null}} Version
 * @typedef {{latest: Version, created: string, schema: number, metadata: string | null,
 *   user_ids: string[], holder: string | null}} Described
 * @typedef {"null" | "boolean" | "number" | "string" | "bytes" | "array" | "map"} Kind
 * @typedef {{label: string, path: string | null, kind: Kind, len: number | null, text: string}} Node
 * @typedef {{items: {path: string, old: string | null, new: string | null}[], total: number}} Diff
 * @typedef {{id: string, kind: string, product: string, quantity: number}} Delivery
 * @typedef {Delivery & {key: string, time: string, state: string, source: string | null,
 *   payload: string | null, actor: string | null, reason: string | null}} Receipt
 * @typedef {{version: number, time: string, causes: string[], id: string | null,
 *   partners: (Target | null)[], gifts: string[]}} Trade
 * @typedef {{seen: number, changes: Diff, side_effects: string[], later: Delivery[]}} Preview
 */

/**
 * @typedef {{unix_ms: number, requests: number[], outcomes: number[], bytes: number[],
 *   p50_ms: number | null, p95_ms: number | null, p99_ms: number | null, sessions: number,
 *   value_bytes: number | null, disk_bytes: number | null}} Point
 * @typedef {{name: string, why: string, since: string, until: string | null}} Alert
 * @typedef {{name: string, sessions: number, queued: number, oldest_unsaved_ms: number,
 *   is_silent: boolean}} Server
 * @typedef {{points: Point[], alerts: Alert[], servers: Server[], trouble: string | null,
 *   stores: number | null, keys: number | null}} Overview
 */

/**
 * @typedef {{
 *   "caller": import("./session.js").Caller,
 *   "overview": Overview,
 *   "stores": Page<Store>,
 *   "keys": Page<Key>,
 *   "search": Page<Key>,
 *   "record": Described,
 *   "record/tree": Page<Node>,
 *   "record/json": string,
 *   "record/purchases": Page<Receipt>,
 *   "record/versions": Page<Version>,
 *   "record/diff": Diff,
 *   "record/trades": Page<Trade>,
 *   "record/restore": Preview,
 * }} Reads
 * @typedef {{
 *   "stores/delete": {keys: number, failed: string[]},
 *   "stores/undelete": {keys: number, failed: string[]},
 *   "record/pin": {},
 *   "record/restore": {version: number | null, failed: string[]},
 *   "record/edit": {version: number, changes: number},
 *   "record/delete": {version: number},
 *   "record/unlock": {},
 * }} Writes
 */

export {};
