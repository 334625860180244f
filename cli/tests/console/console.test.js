// The console as support staff use it. The tests run in order, on one vault.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, afterEach, test } from "node:test";
import { setStage } from "./stage.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const stage = await setStage();
const { tool } = stage;
const page = await stage.newPage();
const dialog = page.getByRole("dialog");

after(stage.close);
afterEach(() => assert.deepEqual(stage.faults.splice(0), []));

/** @type {(key: string, json: string) => string} */
const set = (key, json) => tool(["set", "Players", key, "-"], json);
/** @param {string} key */
const get = (key) => tool(["get", "Players", key]);
/** @type {(name: string, within?: typeof page | typeof dialog) => Promise<void>} */
const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
/** @param {string} name */
const follow = (name) => page.getByRole("link", { name, exact: true }).click();
/** @type {(key: string, store?: string) => string} */
const recordUrl = (key, store = "Players") =>
  `${stage.url}#/record?${new URLSearchParams({ store, key })}`;

/** @param {string} verb @param {string} outcome */
async function confirm(verb, outcome) {
  await dialog.getByLabel("Reason").fill("ticket 88");
  await press(verb, dialog);
  await page.getByText(outcome).waitFor();
}

test("the first link signs one browser in, and the overview shows the alert", async () => {
  await page.goto(stage.link);
  await page.getByRole("alert").getByText("over_quota").waitFor();
  assert.equal(await page.locator(".chart").count(), 6);
  await page.locator(".chart", { hasText: "On disk" }).getByText("iB").last().waitFor();
  assert.doesNotMatch(page.url(), /first/);

  const second = await stage.newPage();
  await second.goto(stage.link);
  await second.getByText("This link has been used").waitFor();
  await second.close();
});

test("find a player, read the diff, and restore", async () => {
  const good = '{"coins":9007199254740993,"items":["axe","bow"]}';
  set("User_7", good);
  set("User_7", '{"coins":0,"items":["axe"]}');
  set("User_70", "{}");
  await page.getByRole("searchbox").fill("7");
  await page.keyboard.press("Enter");
  await follow("User_7");
  await follow("History");
  await page.getByText("From version 1 to version 2").waitFor();
  assert.deepEqual(await page.locator("del").allTextContents(), ["9007199254740993", '"bow"']);
  assert.deepEqual(await page.locator("ins").allTextContents(), ["0"]);

  await page.getByRole("button", { name: "Version 1 " }).click();
  await press("Restore this version");
  await dialog.locator("ins").getByText("9007199254740993").waitFor();
  await confirm("Restore", "Restored version 1 as version 3.");
  assert.equal(get("User_7"), good);
  const { actor, reason } = JSON.parse(tool(["history", "Players", "User_7", "--limit", "1"]));
  assert.deepEqual([actor, reason], ["api-key:console", "ticket 88"]);
});

test("players' text stays text, and an edit keeps every value exact", async () => {
  const key = `${MARKUP}/../#?&+%`;
  /** @param {string} last */
  const value = (last) =>
    `{"${MARKUP}":"${MARKUP}\\u202e","raw":{"$bytes":"AP8="},"by":{"$map":[[7,1.0]]},"id":1844674407370955161${last}}`;
  set(key, value("5"));
  await page.goto(`${stage.url}#/keys?store=Players`);
  await follow(key);
  await page.getByText(`"${MARKUP}\\u202e"`).waitFor();
  await page.getByText("18446744073709551615").waitFor();
  assert.equal(await page.locator("main img").count(), 0);

  await press("Edit JSON");
  const box = dialog.getByLabel("JSON");
  await box.fill((await box.inputValue()).replace("1615", "1614"));
  await confirm("Save", "Saved as version 2.");
  assert.equal(get(key), value("4"));
});

test("an edit of a field that has changed meanwhile is refused", async () => {
  set("User_8", '{"pets":{"cat":1}}');
  await page.goto(recordUrl("User_8"));
  await press("pets");
  await press("Edit", page.locator(".branch .branch"));
  await dialog.getByLabel("JSON").fill("2");
  set("User_8", '{"pets":{"cat":3}}');
  await confirm("Save", '"pets/cat" has changed since you loaded it');
  assert.equal(get("User_8"), '{"pets":{"cat":3}}');
  await press("Cancel");
});

test("a key and a store are deleted and undeleted", async () => {
  await press("Refresh");
  await press("Delete");
  await confirm("Delete", "Deleted in version 3.");
  assert.throws(() => get("User_8"), /removed/);
  await press("Undelete");
  await confirm("Restore", "Restored version 2 as version 4.");

  await page.goto(`${stage.url}#/stores`);
  await press("Delete");
  await dialog.getByLabel("Type its name").fill("Players");
  await confirm("Delete store", "Deleted 4 keys.");
  await press("Undelete");
  await confirm("Undelete store", "Brought back 4 keys.");
  assert.equal(get("User_8"), '{"pets":{"cat":3}}');
});

test("a version is pinned, and one part of it is restored", async () => {
  set("User_6", '{"coins":1,"level":1}');
  set("User_6", '{"coins":2,"level":2}');
  await page.goto(`${recordUrl("User_6")}&tab=history`);
  const first = page.getByRole("button", { name: "Version 1 " });
  await first.click();
  await press("Pin");
  await confirm("Pin", "Version 1 is pinned.");
  await first.getByText("pinned").click();
  await press("Restore", page.locator(".node", { hasText: "level" }));
  await confirm("Restore", "Restored version 1 as version 3.");
  assert.equal(get("User_6"), '{"coins":2,"level":1}');
});

test("a long array is shown a page at a time", async () => {
  set("User_9", JSON.stringify(Array.from({ length: 50_000 }, (_, index) => `item ${index}`)));
  await page.goto(recordUrl("User_9"));
  await press("Show more");
  await page.getByText('"item 199"').waitFor();
  assert.equal(await page.locator(".node").count(), 200);
});

test("a restore across a trade asks about the partners", async () => {
  const rich = '{"coins":1000,"items":[{"id":"old","kind":"sword"}],"purchases":[]}';
  for (const key of ["User_1", "User_2"]) tool(["set", "PlayerData", key, "-"], rich);
  const trades = () => tool(["trades", "PlayerData", "User_1"]);
  do await stage.play("--players", "2", "--seconds", "2");
  while (!trades());
  await page.goto(recordUrl("User_1", "PlayerData"));
  await follow("Trades");
  // Each link leads to the timeline at the time of its trade.
  await page.getByRole("link", { name: "User_2" }).last().click();
  await page.getByRole("heading", { name: "User_2" }).waitFor();
  await page.locator(".timeline li button").nth(1).click();
  await press("Restore this version");
  await dialog.getByRole("alert").getByText("User_1").waitFor();
  assert(await dialog.getByRole("button", { name: "Restore" }).isDisabled());
  await dialog.getByLabel("It has traded since").selectOption("include");
  await dialog.getByText("which go back too: 1").waitFor();
  await confirm("Restore", "Restored version");
  assert.match(tool(["history", "PlayerData", "User_1", "--limit", "1"]), /ticket 88/);
});

test("a reader can change nothing, and is signed out when their key is revoked", async () => {
  const { key } = JSON.parse(tool(["api-key", "create", "trainee", "--role", "read"]));
  const reader = await stage.newPage();
  await reader.goto(recordUrl("User_7"));
  await reader.getByLabel("API key").fill(key);
  await press("Sign in", reader);
  for (const name of ["Edit JSON", "Delete"])
    assert(await reader.getByRole("button", { name }).isDisabled());
  await reader.getByRole("link", { name: "Overview" }).click();
  tool(["api-key", "revoke", "trainee"]);
  await reader.getByLabel("API key").waitFor();
  await reader.close();
});

test("another site's page cannot act through a browser that is signed in", async () => {
  const site = createServer((_, response) => response.end("another site")).listen(0, "127.0.0.1");
  await once(site, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (site.address());
  const { version } = JSON.parse(tool(["history", "Players", "User_7", "--limit", "1"]));
  const target = `${stage.url}api/record/delete?store=Players&key=User_7&version=${version}`;
  /** @param {string} url */
  const send = async (url) => {
    const request = { method: "POST", body: '{"reason":"forged"}' };
    const headers = { "x-api-key": localStorage.getItem("playervault-key") ?? "" };
    await fetch(url, { ...request, mode: "no-cors", credentials: "include" });
    await fetch(url, { ...request, headers }).catch(() => {});
  };
  const other = await page.context().newPage();
  await other.goto(`http://127.0.0.1:${port}`).finally(() => site.close().closeAllConnections());
  await other.evaluate(send, target);
  assert.match(get("User_7"), /coins/);
  // The same requests do work from the console's own page.
  await page.evaluate(send, target);
  assert.throws(() => get("User_7"), /removed/);
});
