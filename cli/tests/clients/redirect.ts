// Sends the calls of openblox to `playervault serve`, and nowhere else.

import { createOpenbloxConfig, setDefaultOpenbloxConfig } from "openblox/config";
import { type HttpAdapter, HttpResponse } from "openblox/http";

const ROBLOX = "https://apis.roblox.com/";

export function redirect(server: string, cloudKey: string): void {
  const adapter: HttpAdapter = async ({ url, method, headers, body }) => {
    if (!url.startsWith(ROBLOX)) throw new Error(`not an Open Cloud call: ${url}`);
    const target = `${server}/${url.slice(ROBLOX.length)}`;
    const reply = await fetch(target, { method, headers, body, redirect: "error" });
    const text = await reply.text();
    return new HttpResponse({
      url,
      method,
      success: reply.ok,
      statusCode: reply.status,
      headers: reply.headers,
      body: text && JSON.parse(text),
      fullResponse: reply,
    });
  };
  setDefaultOpenbloxConfig(createOpenbloxConfig({ cloudKey, http: { adapter } }));
}
