// Signs in, and then draws the page that the address names.

import { fill } from "./dom.js";
import { later } from "./parts/widgets.js";
import { currentPlace } from "./places.js";
import { begin } from "./session.js";
import { frame } from "./views/frame.js";
import { keysPage, searchPage } from "./views/keys.js";
import { overviewPage } from "./views/overview.js";
import { recordPage } from "./views/record/page.js";
import { signIn } from "./views/sign-in.js";
import { storesPage } from "./views/stores.js";

/** @type {Map<string, (parameters: URLSearchParams) => Node | Promise<Node>>} */
const PAGES = new Map(
  Object.entries({ stores: storesPage, keys: keysPage, search: searchPage, record: recordPage }),
);

const caller = await signIn();
begin(caller);

function draw() {
  const { page, parameters } = currentPlace();
  const view = PAGES.get(page) ?? overviewPage;
  const subject = parameters.get("key") ?? parameters.get("store");
  document.title = subject ? `${subject} · playervault` : "playervault";
  fill(
    document.body,
    ...frame(
      caller,
      later(async () => view(parameters)),
    ),
  );
}

addEventListener("hashchange", draw);
draw();
