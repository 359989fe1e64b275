// Drives the pages that tests/timeline/view/server.rs serves.

import assert from "node:assert/strict";
import { hover } from "./page-probes.js";
import { commonScenarios, pageTest } from "./page-scenarios.js";

commonScenarios();

pageTest("a large trace gets its counters later, and each event is reached", "crowded", async (page) => {
  await page.getByText("Kernels in flight").first().waitFor({ timeout: 120_000 });
  assert(await page.locator("#live").isHidden());
  const lane = await page.locator(".lane.gpu").first().boundingBox();
  const point = { x: 700, y: lane.y + lane.height / 2 };
  assert.match(await hover(page, point), /\d+ events/);
  for (let turns = 0; /\d+ events/.test(await hover(page, point)); turns++) {
    assert(turns < 100, "the events stay merged");
    await page.mouse.wheel(0, -400);
  }
});

pageTest("the count of findings is not shown for another stretch", "launches", async (page) => {
  await page.locator("#fold-panels").click();
  const badge = page.locator(".p-badge:not([hidden])");
  await badge.waitFor({ state: "attached" });
  await page.getByRole("tab", { name: "Kernels" }).click();
  assert.equal(await badge.count(), 1);
  await page.getByRole("switch", { name: "Visible stretch only" }).click();
  assert.equal(await badge.count(), 0);
  await page.getByRole("tab", { name: "Findings" }).click();
  await badge.waitFor({ state: "attached" });
});
