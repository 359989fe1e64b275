// What every timeline page must do, offline or served. `drive` in tests/timeline/browser.rs records the
// traces, and passes their pages' URLs by name.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, open } from "../scripts/browser.js";
import { inspectingScenarios } from "./page-inspecting.js";
import { movingScenarios } from "./page-moving.js";

assert(process.env.PAGES, "run through `cargo test --test timeline -- --ignored`");
export const urls = JSON.parse(process.env.PAGES);
const browser = await launch();
after(() => browser.close());
export const context = await browser.newContext({
  viewport: { width: 1216, height: 700 },
  colorScheme: "light",
  permissions: ["clipboard-read", "clipboard-write"],
});

/** Every test also checks that its pages log no error, and ask for nothing outside their own URL. */
export function pageTest(name, trace, body) {
  test(name, async () => {
    const faults = [];
    const visit = async (url) => {
      const page = await context.newPage();
      page.on("pageerror", (error) => faults.push(error));
      page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
      page.on("request", (request) => request.url().startsWith(urls[trace]) || faults.push(request.url()));
      await open(page, url);
      return page;
    };
    try {
      await body(await visit(`${urls[trace]}#side=closed`), visit);
    } finally {
      await Promise.all(context.pages().map((page) => page.close()));
    }
    assert.deepEqual(faults, []);
  });
}

export function commonScenarios() {
  movingScenarios(pageTest);
  inspectingScenarios(pageTest);
}
