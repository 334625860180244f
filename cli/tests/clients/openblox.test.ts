// Every data store call of openblox. `.ci/open-cloud-clients` runs it.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  OrderedDataStoresApi_V1 as orderedV1,
  OrderedDataStoresApi_V2 as orderedV2,
  StandardDataStoresApi_V1 as v1,
  StandardDataStoresApi_V2 as v2,
} from "openblox/cloud";
import { HttpError } from "openblox/http";
import { redirect } from "./redirect";

const { SERVER, ADMIN_KEY } = process.env;
assert(SERVER && ADMIN_KEY);
redirect(SERVER, ADMIN_KEY);
const universeId = 1;

async function refused(status: number, call: Promise<unknown>): Promise<void> {
  await assert.rejects(call, (error) => error instanceof HttpError && error.response.statusCode === status);
}

async function all<Item>(listing: Promise<AsyncIterable<{ data: Item[] }>>): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of await listing) items.push(...page.data);
  return items;
}

test("standard stores, v1", async () => {
  const store = { universeId, datastoreName: "js v1" };
  const key = { ...store, entryKey: "User_1" };
  const entryValue = { name: "Zoe", coins: 5 };
  const labels = { entryAttributes: { clan: 7 }, entryUserIds: [1, 2] };
  const first = await v1.setStandardDatastoreEntry({ ...key, ...labels, entryValue, exclusiveCreate: true });
  const { entry, checksumsMatch, metadata } = (await v1.standardDatastoreEntry(key)).data;
  assert.deepEqual([entry, checksumsMatch, metadata.entryVersion], [entryValue, true, first.data.version]);
  assert.deepEqual([metadata.entryAttributes, metadata.entryUserIds], Object.values(labels));

  const ifFirst = { ...key, entryValue: { coins: 6 }, matchVersion: first.data.version };
  await v1.setStandardDatastoreEntry(ifFirst);
  await refused(412, v1.setStandardDatastoreEntry(ifFirst));
  assert.equal((await v1.deleteStandardDatastoreEntry(key)).data, true);
  await refused(404, v1.standardDatastoreEntry(key));
  const versions = await all(v1.listStandardDatastoreEntryVersions({ ...key, limit: 2, sortOrder: "Descending" }));
  assert.deepEqual(versions.map((version) => version.deleted), [true, false, false]);
  const old = await v1.standardDatastoreEntryOfVersion({ ...key, versionId: first.data.version });
  assert.deepEqual(old.data.entry, entryValue);

  const visits = { ...store, scope: "eu", entryKey: "visits", incrementBy: 4 };
  await v1.incrementStandardDatastoreEntry(visits);
  assert.equal((await v1.incrementStandardDatastoreEntry(visits)).data, 8);
  assert.deepEqual(await all(v1.standardDatastoreKeys({ ...store, allScopes: true, limit: 1 })), ["User_1", "visits"]);
  const stores = await all(v1.listStandardDatastores({ universeId, prefix: "js v1" }));
  assert.deepEqual(stores.map(({ name }) => name), ["js v1"]);
});

test("standard stores, v2", async () => {
  const store = { universeId, dataStore: "js v2", scope: "eu" };
  const key = { ...store, entryId: "ada@example/Mage" };
  const made = { ...key, value: { coins: 5 }, users: [1], attributes: { clan: "Wölfe" } };
  const first = (await v2.createStandardDataStoreEntry(made)).data;
  await refused(400, v2.createStandardDataStoreEntry(made));
  const read = (await v2.standardDataStoreEntry(key)).data;
  assert.deepEqual([read.value, read.users, read.attributes], [made.value, ["users/1"], made.attributes]);

  await v2.updateStandardDataStoreEntry({ ...key, value: { coins: 6 }, allowMissing: false });
  assert.equal((await v2.deleteStandardDataStoreEntry(key)).data, true);
  await refused(404, v2.updateStandardDataStoreEntry({ ...key, value: { coins: 7 }, allowMissing: false }));
  await v2.updateStandardDataStoreEntry({ ...key, value: { coins: 7 }, allowMissing: true });
  const revisions = await all(v2.listStandardDataStoreEntryRevisions({ ...key, limit: 3, createdAfter: new Date(0) }));
  assert.deepEqual(revisions.map(({ state }) => state), ["ACTIVE", "DELETED", "ACTIVE", "ACTIVE"]);
  assert.deepEqual((await v2.standardDataStoreEntry({ ...key, revisionId: first.revisionId })).data.value, made.value);

  const counted = await v2.incrementStandardDatastoreEntry({ ...store, entryId: "visits/today", amount: 3 });
  assert.equal(counted.data.value, 3);
  const keys = await all(v2.listStandardDataStoreEntries({ ...store, limit: 1 }));
  assert.deepEqual(keys.map(({ id }) => id), ["ada@example:Mage", "visits:today"]);
  const stores = await all(v2.listStandardDataStores({ universeId, prefix: "js v2" }));
  assert.deepEqual(stores.map(({ id }) => id), ["js v2"]);
  const snapshot = (await v2.createStandardDataStoreSnapshot({ universeId })).data;
  assert(Number(snapshot.latestSnapshotTime) > 0);
});

test("ordered stores, both versions on one store", async () => {
  const inV1 = { universeId, orderedDataStore: "js wins", scope: "global" };
  const inV2 = { universeId, dataStoreId: "js wins", scope: "global" };
  await orderedV1.createOrderedDatastoreEntry({ ...inV1, id: "a", value: 1 });
  await refused(400, orderedV2.createOrderedDataStoreEntry({ ...inV2, entryId: "a", entryValue: 9 }));
  await orderedV2.createOrderedDataStoreEntry({ ...inV2, entryId: "b", entryValue: 2 });
  await refused(404, orderedV1.updateOrderedDatastoreEntry({ ...inV1, id: "c", newValue: 3 }));
  await orderedV1.updateOrderedDatastoreEntry({ ...inV1, id: "c", newValue: 3, createIfNoEntryExists: true });
  await orderedV2.updateOrderedDataStoreEntry({ ...inV2, entryId: "d", newEntryValue: 4, allowIfMissing: true });
  await orderedV1.incrementOrderedDatastoreEntry({ ...inV1, id: "a", incrementBy: 10 });
  await orderedV2.incrementOrderedDataStoreEntry({ ...inV2, entryId: "a", incrementBy: 100 });
  assert.equal((await orderedV1.orderedDatastoreEntry({ ...inV1, id: "a" })).data.value, 111);
  assert.equal((await orderedV2.orderedDataStoreEntry({ ...inV2, entryId: "d" })).data.value, 4);

  const best = await all(orderedV1.listOrderedDatastoreEntries({ ...inV1, orderBy: "desc", maxPageSize: 3 }));
  assert.deepEqual(best.map(({ id }) => id), ["a", "d", "c", "b"]);
  const some = await all(orderedV2.listOrderedDatastoreEntries({ ...inV2, moreThanOrEq: 3, lessThanOrEq: 4, limit: 1 }));
  assert.deepEqual(some.map(({ id }) => id), ["c", "d"]);

  assert.equal((await orderedV2.deleteOrderedDataStoreEntry({ ...inV2, entryId: "a" })).data, true);
  await refused(404, orderedV2.deleteOrderedDataStoreEntry({ ...inV2, entryId: "a" }));
  assert.equal((await orderedV1.deleteOrderedDatastoreEntry({ ...inV1, id: "b" })).data, true);
  assert.equal((await all(orderedV2.listOrderedDatastoreEntries(inV2))).length, 2);
});
