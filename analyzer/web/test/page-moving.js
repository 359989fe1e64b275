// Scenarios that move the view, and check what is then drawn.

import assert from "node:assert/strict";
import { labels, settle } from "../scripts/browser.js";
import {
  assertNear,
  bars,
  drag,
  fittedX,
  hover,
  label,
  middleOf,
  pixel,
  press,
  text,
} from "./page-probes.js";

/** Where a moment of the 100 ms trace is, by the axis's own labels, which stand 6 pixels right of their ticks. */
async function axisX(page, ms) {
  const ticks = (await labels(page, "#axis")).map(({ text, x }) => ({ ms: parseFloat(text), x }));
  const [first, last] = [ticks[0], ticks.at(-1)];
  return first.x - 6 + ((ms - first.ms) * (last.x - first.x)) / (last.ms - first.ms);
}

/** The pixels of the kernel that runs from 20 to 50 ms. */
async function kernelBar(page) {
  return (await bars(page, (await label(page, "vectorized")).y))[0];
}

export function movingScenarios(pageTest) {
  pageTest("events are drawn in their lanes, at their times on the axis", "steps", async (page) => {
    assert.deepEqual(await page.locator("#labels :is(.group, .lane) .name").allInnerTexts(), [
      "train",
      "Main thread",
      "Null stream",
    ]);
    const drawn = await Promise.all(
      ["step", "forward", "saved", "vectorized"].map((name) => label(page, name)),
    );
    assert(drawn.slice(1).every(({ y }, above) => y > drawn[above].y + 20));
    const expected = await Promise.all([20, 50, 60, 75].map((ms) => axisX(page, ms)));
    assertNear((await bars(page, drawn[3].y)).flat(), expected, 6);
    assertNear([(await label(page, "Paused")).x - 8], [await axisX(page, 80)], 6);
    assert(await page.locator("#simulated").isVisible());
  });

  pageTest("the wheel zooms about the pointer, and dragging with Shift pans", "steps", async (page) => {
    const [left, right] = await kernelBar(page);
    await page.mouse.move(left, 400);
    await page.mouse.wheel(0, -150);
    const zoomed = await kernelBar(page);
    assertNear([zoomed[0]], [left]);
    assert(zoomed[1] - zoomed[0] > 1.5 * (right - left));

    await page.keyboard.down("Shift");
    await drag(page, { x: left, y: 400 }, { x: left - 100, y: 400 });
    await page.keyboard.up("Shift");
    assertNear(await kernelBar(page), [zoomed[0] - 100, zoomed[1] - 100]);
    await page.mouse.wheel(-40, 0);
    assertNear(await kernelBar(page), [zoomed[0] - 60, zoomed[1] - 60]);
    await page.locator("#fit").click();
    assertNear(await kernelBar(page), [left, right]);
  });

  pageTest("zooming at the edge stays on the trace", "steps", async (page) => {
    const plot = await page.locator("#plot").boundingBox();
    await page.mouse.move(plot.x + 2, 400);
    await page.mouse.wheel(0, -2000);
    assertNear([(await label(page, "step")).x], [plot.x], 25);
  });

  pageTest("W and S zoom, A and D pan, and 0 fits", "steps", async (page) => {
    const tap = async (key) => {
      await page.keyboard.press(key);
      const [left, right] = await kernelBar(page);
      return { left, width: right - left };
    };
    const whole = await tap("0");
    const zoomed = await tap("w");
    assert(zoomed.width > whole.width * 1.1);
    const later = await tap("d");
    assert(later.left < zoomed.left - 20);
    assert((await tap("a")).left > later.left + 20);
    assert((await tap("s")).width < zoomed.width / 1.1);
    await tap("w");
    assert.deepEqual(await tap("0"), whole);
  });

  pageTest("nanoseconds can be told apart a day into a trace", "day", async (page) => {
    const lane = await page.locator(".lane.gpu").boundingBox();
    const plot = await page.locator("#plot").boundingBox();
    const middle = { x: plot.x + plot.width / 2, y: lane.y + lane.height / 2 };
    assert.match(await hover(page, middle), /3 events.*Total duration 18 ns.*Zoom in/);
    await page.mouse.dblclick(middle.x, middle.y);
    assert.match(await hover(page, middle), /Duration 3 ns Start 86400.000 000 009 s/);
    const widths = (await bars(page, middle.y)).map(([left, right]) => right - left);
    assertNear(
      widths,
      [7, 3, 8].map((ns) => (ns * plot.width) / (20 * 1.03)),
    );
    assert.equal(await page.locator("#axis-base").innerText(), "86400.000\u202f000 s +");
  });

  pageTest("many lanes scroll, and a group folds", "threads", async (page) => {
    const first = await label(page, "work 1000");
    assert((await page.locator(".lane").count()) < 20);
    await page.mouse.move(first.x, first.y);
    await page.mouse.wheel(0, 1e6);
    await page.locator("#labels").getByText("Thread 2999").waitFor();
    assert.match(await text(page, "#pinned"), /^train pid 10/);
    assert.match(await hover(page, await label(page, "work 2999")), /work 2999/);
    await page.mouse.wheel(0, -1e6);
    await page.locator("#labels .group").click();
    await settle(page);
    assert.equal(await page.locator(".lane").count(), 0);
  });

  pageTest("dark follows the system, and the button overrides it", "steps", async (page) => {
    const brightness = async () => {
      await settle(page);
      return page
        .locator("#plot")
        .evaluate((canvas) => canvas.getContext("2d").getImageData(2, 50, 1, 1).data[1]);
    };
    assert((await brightness()) > 200);
    await page.emulateMedia({ colorScheme: "dark" });
    assert((await brightness()) < 50);
    await page.locator("#theme").click();
    assert((await brightness()) > 200);
  });

  pageTest("a trace without events says so", "empty", async (page) => {
    assert.match(await page.locator("#status").innerText(), /No calls, ranges, kernels or copies/);
  });

  pageTest("the overview's brush shows and moves the view", "launches", async (page) => {
    const y = await middleOf(page.locator("#overview"));
    const at = async (ms) => ({ x: await fittedX(page, ms), y });
    const shown = async () =>
      (await text(page, "#window"))
        .match(/[\d.]+/g)
        .slice(0, 2)
        .map(Number);
    // The activity is high while a kernel runs, and nothing after the last one.
    assert((await pixel(page, await fittedX(page, 76), y, "#overview"))[2] > 150);
    assert.deepEqual(await pixel(page, await fittedX(page, 85), y, "#overview"), [0, 0, 0]);
    await drag(page, await at(20), await at(40));
    assertNear(await shown(), [20, 40], 0.3);
    await drag(page, await at(30), await at(60));
    assertNear(await shown(), [50, 70], 0.3);
    await drag(page, await at(70), await at(80));
    assertNear(await shown(), [50, 80], 0.3);
    const plot = await page.locator("#plot").boundingBox();
    const expected = [53, 58, 63, 65, 73, 79].map((ms) => plot.x + (plot.width * (ms - 50)) / 30);
    assertNear((await bars(page, await middleOf(page.locator(".lane.gpu")))).flat(), expected, 8);
  });

  pageTest("the question mark lists the keys", "empty", async (page) => {
    await press(page, "?");
    assert.match(await text(page, "#help"), /F Zoom to the selection/);
    await press(page, "Escape");
    assert(await page.locator("#help").isHidden());
  });
}
