// Drives the offline pages that tests/timeline/browser.rs writes.

import assert from "node:assert/strict";
import { assertNear, bars, hover } from "./page-probes.js";
import { commonScenarios, context, pageTest } from "./page-scenarios.js";
import { slowSourceScenarios } from "./page-slow.js";

commonScenarios();
slowSourceScenarios(context);

pageTest("a trace past the budget is drawn whole and says what was merged", "crowded", async (page) => {
  assert.match(await page.locator("#notices").innerText(), /of 600,000 events are merged/);
  const lane = await page.locator(".lane.gpu").boundingBox();
  const plot = await page.locator("#plot").boundingBox();
  const y = lane.y + lane.height / 2;
  const covered = (await bars(page, y)).reduce((sum, [left, right]) => sum + right - left, 0);
  assertNear([covered], [plot.width / 1.03]);
  const [, events] = /(\d+) events/.exec(await hover(page, { x: 700, y }));
  assertNear([Number(events)], [(600_000 * 1.03) / plot.width]);
});

pageTest("the page may run only its own script, and fetch nothing", "empty", async (page) => {
  const policy = await page.locator("meta[http-equiv=Content-Security-Policy]").getAttribute("content");
  assert.match(policy, /^default-src 'none'; script-src 'sha256-[^ ]+';/);
  assert.doesNotMatch(policy, /connect-src/);
});
