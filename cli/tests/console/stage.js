// A vault in a temporary folder, `serve` on it, and a headless Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const { BUILD_DIR = "", CHROMIUM } = process.env;
const TOOL = join(BUILD_DIR, "playervault");

export async function setStage() {
  const folder = mkdtempSync(join(tmpdir(), "playervault-console-"));
  const vault = ["--vault", join(folder, "vault")];
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  const serve = spawn(TOOL, [...vault, "serve", "--listen", "127.0.0.1:0", "--alert-quota", "1"]);
  process.on("exit", () => serve.kill());
  let link = "";
  for await (const line of createInterface(serve.stderr)) {
    link = line.match(/http:\S+#first=\S+/)?.[0] ?? "";
    if (link) break;
  }
  serve.stderr.resume();

  /** Errors in scripts, breaches of the security policy, and requests to other places. */
  const faults = /** @type {string[]} */ ([]);
  return {
    link,
    url: link.replace(/#.*/, ""),
    faults,

    /** @type {(words: string[], input?: string) => string} */
    tool: (words, input) =>
      execFileSync(TOOL, [...vault, "--json", ...words], { input, stdio: "pipe" })
        .toString()
        .trim(),

    /** Runs the example game server to its end. @param {string[]} options */
    async play(...options) {
      const game = join(BUILD_DIR, "examples", "game_server");
      const [status] = await once(spawn(game, [...vault, ...options], { stdio: "ignore" }), "exit");
      if (status !== 0) throw new Error(`the example game server ended with ${status}`);
    },

    /** In a profile of its own, which is signed in nowhere. */
    async newPage() {
      const page = await (await browser.newContext()).newPage();
      page.on("pageerror", (error) => faults.push(error.message));
      page.on(
        "console",
        (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()),
      );
      page.on(
        "request",
        (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()),
      );
      return page;
    },

    async close() {
      await browser.close();
      if (serve.kill()) await once(serve, "exit");
      rmSync(folder, { recursive: true });
    },
  };
}
