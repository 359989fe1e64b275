// The page on a made-up source of 64 ranks, which the tests hold back, break and grow.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { buildSync } from "esbuild";
import { settle } from "../scripts/browser.js";
import { assertNear, fittedX, press, text } from "./page-probes.js";

/** Runs in the page. Each rank has one kernel, from 20 to 50 ms. */
function start() {
  const MS = 1e6;
  const outlineOf = (endNs, firstTrack) => ({
    ...{
      title: "job",
      simulated: false,
      warnings: [],
      running: [],
      startNs: 0,
      endNs,
      events: 64,
      activity: [],
    },
    groups: Array.from({ length: 64 }, (_, rank) => ({
      ...{ name: `Rank ${rank}`, detail: "", pauses: [], counters: [], losses: [] },
      lanes: [{ name: "Stream", detail: "", gpu: true, tracks: [firstTrack + rank], pauses: [] }],
    })),
  });
  const mock = (window.mock = { asked: [], gate: Promise.resolve(), broken: false });
  const kernel = (track) => {
    const name = `kernel of rank ${track - source.outline.groups[0].lanes[0].tracks[0]}`;
    return {
      track,
      id: 0,
      startNs: 20 * MS,
      endNs: 50 * MS,
      name,
      style: "kernel",
      events: 1,
      busyNs: 30 * MS,
    };
  };
  const answer = (make) => async (question) => {
    mock.asked.push(question);
    await mock.gate;
    if (mock.broken) throw new Error("the server is gone");
    return make(question);
  };
  const source = {
    outline: outlineOf(100 * MS, 0),
    shapes: answer(({ tracks }) => new Map(tracks.map((track) => [track, [kernel(track)]]))),
    details: answer(() => ({
      kind: "Kernel",
      fields: [],
      separable: false,
      launch: null,
      work: [],
      workCount: 0,
    })),
    search: answer(({ text }) => ({ shape: kernel(Number(text)), position: 1, matches: Number(text) })),
    onChange(listener) {
      mock.grow = (ms, firstTrack, changes) => {
        source.outline = { ...outlineOf(ms * MS, firstTrack), running: ["it runs"], ...changes };
        listener();
      };
    },
  };
  mock.hold = () => {
    mock.asked = [];
    mock.gate = new Promise((resolve) => (mock.release = resolve));
  };
  window.timeline.showTimeline(source);
}

export function slowSourceScenarios(context) {
  const bundle = (entry) =>
    buildSync({ entryPoints: [entry], bundle: true, write: false, globalName: "timeline" }).outputFiles[0]
      .text;
  const [script, style] = [bundle("src/page.ts"), bundle("src/style.css")];
  const mockTest = (name, body) =>
    test(name, async () => {
      const page = await context.newPage();
      const faults = [];
      page.on("pageerror", (error) => faults.push(error));
      await page.setContent(readFileSync("src/page.html", "utf8"));
      await page.addStyleTag({ content: style });
      await page.addScriptTag({ content: script });
      await page.evaluate(start);
      await settle(page);
      await body(page);
      await page.close();
      assert.deepEqual(faults, []);
    });

  mockTest("the old picture moves while a source is slow, and questions do not pile up", async (page) => {
    await page.evaluate(() => mock.hold());
    for (let click = 0; click < 2; click++) await page.locator("#zoom-in").click();
    await page.locator("#zoom-out").click();
    // Twice as large around the middle, the kernel ends where it did and starts off the screen.
    await page.waitForFunction(() => {
      const canvas = document.getElementById("plot");
      const isKernel = (x) =>
        canvas
          .getContext("2d")
          .getImageData(x, 42, 1, 1)
          .data.some((value) => value < 200);
      return (
        document.getElementById("window").textContent.includes("(51.5 ms)") &&
        isKernel(3) &&
        isKernel(canvas.width / 2 - 5) &&
        !isKernel(canvas.width / 2 + 5)
      );
    });
    assert(await page.locator("#progress").isVisible());
    await page.evaluate(() => mock.release());
    await settle(page);
    const asked = await page.evaluate(() => mock.asked);
    assert.equal(asked.length, 2);
    assert(
      asked.every(({ tracks }) => tracks.length < 16),
      "only the ranks near the screen",
    );
  });

  mockTest("a search that was typed over is dropped", async (page) => {
    await page.evaluate(() => mock.hold());
    await page.locator("#search").fill("50");
    await page.waitForFunction(() => mock.asked.length > 0);
    assert.equal(await page.locator("#matches").innerText(), "Searching…");
    await page.locator("#search").fill("2");
    await page.evaluate(() => mock.release());
    assert.equal(await text(page, "#matches"), "1 of 2");
    assert.equal(await page.locator("#scroller").evaluate((scroller) => scroller.scrollTop), 0);
    await page.locator("#search").fill("50");
    await settle(page);
    assert(await page.locator("#labels").getByText("Rank 50").isVisible());
  });

  mockTest("a lost source is shown plainly, until it is back", async (page) => {
    await page.evaluate(() => (mock.broken = true));
    await press(page, "w");
    assert.match(await text(page, "#failure"), /No answer\. the server is gone/);
    await page.evaluate(() => {
      mock.broken = false;
      document.getElementById("retry").click();
    });
    await page.locator("#failure").waitFor({ state: "hidden" });
  });

  mockTest("a growing trace keeps the view, or follows its end", async (page) => {
    const shownAfter = async (ms, firstTrack = 0) => {
      await page.evaluate((growth) => mock.grow(...growth), [ms, firstTrack]);
      return (await text(page, "#window"))
        .match(/[\d.]+/g)
        .slice(0, 2)
        .map(Number);
    };
    assert(await page.locator("#live").isHidden());
    const lane = await page.locator(".lane").nth(1).boundingBox();
    await page.mouse.click(await fittedX(page, 30), lane.y + 20);
    await page.locator("#labels .group").first().click();
    assertNear(await shownAfter(200, 5), [0, 200], 0);
    assert(await page.locator("#live").isVisible());
    assert.equal(await text(page, "#drawer-title"), "Kernel kernel of rank 1");
    assert.equal(await page.locator("#labels .group").first().getAttribute("aria-expanded"), "false");
    await page.locator("#zoom-in").click();
    assertNear(await shownAfter(300), [48.5, 151.5], 0.2);
    await page.mouse.move(600, 300);
    await page.mouse.wheel(1e5, 0);
    await settle(page);
    assertNear(await shownAfter(400), [298.5, 400], 0.2);
    await page.evaluate(() => mock.grow(400, 0, { running: [] }));
    assert(await page.locator("#live").isHidden());
  });

  mockTest("a selected event stays until it is let go", async (page) => {
    const lane = await page.locator(".lane").nth(1).boundingBox();
    await page.mouse.click(await fittedX(page, 30), lane.y + 20);
    await page.evaluate(() => mock.grow(100, 0, { startNs: 10e6 }));
    assert.equal(await text(page, "#drawer-title"), "Kernel kernel of rank 1");
    await page.waitForURL(/event=/);
    await page.evaluate(() => mock.grow(100, 0, { startNs: 60e6 }));
    await page.locator("#drawer").waitFor({ state: "hidden" });
    await page.waitForURL((url) => !url.hash.includes("event="));
  });
}
