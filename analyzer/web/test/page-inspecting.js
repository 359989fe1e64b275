// Scenarios that hover, select, search and share.

import assert from "node:assert/strict";
import { settle } from "../scripts/browser.js";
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

export function inspectingScenarios(pageTest) {
  pageTest("hovering gives an event's details to the nanosecond", "steps", async (page) => {
    const kernel = await label(page, "vectorized");
    const card = await hover(page, kernel);
    for (const fact of [
      "void at::native::vectorized_elementwise_kernel<4, float>(int, float*)",
      "Duration 30.000 007 ms Start 20.000 001 ms",
      "Grid 1024 × 2 × 1",
      "Launched by hipLaunchKernel",
      "Range step › forward",
    ]) {
      assert(card.includes(fact), card);
    }
    assert.match(await hover(page, { x: await fittedX(page, 85), y: kernel.y }), /Recording paused/);
    await hover(page, { x: await fittedX(page, 5), y: kernel.y });
    assert(await page.locator("#tooltip").isHidden());
  });

  pageTest("counters and losses are drawn and explained", "launches", async (page) => {
    const lane = await page.locator("#labels .counter", { hasText: /memory/i }).boundingBox();
    const filled = async (ms, share) => {
      const [red, green] = await pixel(page, await fittedX(page, ms), lane.y + lane.height * (1 - share));
      return green - red > 10;
    };
    const probes = [
      [15, 0.12],
      [45, 0.12],
      [45, 0.6],
      [75, 0.6],
    ];
    assert.deepEqual(await Promise.all(probes.map((probe) => filled(...probe))), [false, true, false, true]);
    assert.match(await hover(page, { x: await fittedX(page, 75), y: lane.y + 20 }), /4 MiB Since 60/);

    const loss = { x: await fittedX(page, 90), y: await middleOf(page.locator("#labels .group")) };
    assert.deepEqual(await pixel(page, loss.x + 4, loss.y + 6), [0xe5, 0x48, 0x4d]);
    assert.match(await hover(page, loss), /42 events were lost Shortly before 90/);
  });

  pageTest("a click gives details, and arrows lead both ways", "launches", async (page) => {
    const kernel = { x: await fittedX(page, 33), y: await middleOf(page.locator(".lane.gpu")) };
    const isInk = async (x, y) => Math.max(...(await pixel(page, x, y))) < 130;
    assert(!(await isInk(kernel.x - 5, kernel.y)));
    await page.mouse.move(kernel.x + 10, kernel.y);
    assert(await isInk(kernel.x - 5, kernel.y), "hovering draws the arrow's head");
    await page.mouse.click(kernel.x + 10, kernel.y);
    await page.mouse.move(0, 0);
    assert.match(
      await text(page, "#drawer"),
      /^Kernel gemm.*gemm\(float\*, int\).*Duration 4.000 000 ms Start 33.000 000 ms/,
    );
    const thread = await page.locator(".lane").first().boundingBox();
    assert(await isInk(kernel.x - 5, kernel.y));
    assert(await isInk(await fittedX(page, 31), thread.y + thread.height - 19), "its tail is on the call");
    await page.getByRole("button", { name: "Copy name" }).click();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "gemm(float*, int)");

    await page.locator("#drawer .arrow-end").click();
    assert.match(await text(page, "#drawer"), /^Call hipLaunchKernel.*Start 30.000 000 ms/);
    await press(page, "]");
    assert.match(await text(page, "#drawer"), /^Kernel gemm.*Start 33.000/);
    await press(page, ".", "[");
    assert.match(await text(page, "#drawer"), /^Call.*Start 40.000/);

    // F leaves the call's 2 ms a quarter on each side, and so its kernel off the screen.
    await press(page, "f");
    assert.match(await text(page, "#window"), /^39.4\d+ ms to 42.5\d+ ms/);
    const signpost = await label(page, "→ scale");
    await page.mouse.click(signpost.x + 5, signpost.y);
    assert.match(await text(page, "#drawer"), /^Kernel scale.*Start 43.000/);
    await page.locator("#labels .group").click();
    await press(page, "[");
    assert.equal(await page.locator(".lane").count(), 2, "following an arrow unfolds its group");
    await press(page, "Escape");
    assert(await page.locator("#drawer").isHidden());
  });

  pageTest("search counts, steps, wraps around and dims the rest", "launches", async (page) => {
    const y = await middleOf(page.locator(".lane.gpu"));
    await press(page, "/");
    await page.keyboard.type("GEMM");
    const found = async () =>
      `${await text(page, "#matches")} at ${/Start (\d+)/.exec(await text(page, "#drawer"))[1]}`;
    assert.equal(await found(), "1 of 4 at 13");
    await press(page, "Enter", "Enter");
    assert.equal(await found(), "3 of 4 at 53");
    await press(page, "Shift+Enter");
    await page.locator("#previous").click();
    await page.locator("#previous").click();
    assert.equal(await found(), "4 of 4 at 73");
    await press(page, "Escape");
    const expected = await Promise.all([13, 16, 33, 37, 53, 58, 73, 79].map((ms) => fittedX(page, ms)));
    // The loss draws a line of one pixel.
    const lit = async () => (await bars(page, y)).filter(([left, right]) => right - left > 1).flat();
    assertNear(await lit(), expected);
    await page.locator("#search").fill("wasd");
    assert.equal(await text(page, "#matches"), "No matches");
    assert.deepEqual(await lit(), []);
  });

  pageTest("an area has its duration and sortable statistics", "launches", async (page) => {
    const rows = async () => {
      await settle(page);
      return (await page.locator("#drawer tbody tr").allInnerTexts()).map((row) =>
        row
          .replace(/\s+/g, " ")
          .trim()
          .replace(/\(.*\)/, ""),
      );
    };
    const y = await middleOf(page.locator(".lane.gpu"));
    await drag(page, { x: await fittedX(page, 9), y }, { x: await fittedX(page, 49), y });
    assertNear([parseFloat((await text(page, "#drawer-title")).replace("Selection", ""))], [40], 0.3);
    assert.deepEqual(await rows(), [
      "gemm Kernel 2 7 ms 3.5 ms 3 ms 4 ms",
      "scale Kernel 2 4 ms 2 ms 2 ms 2 ms",
    ]);
    const [inside, outside] = await Promise.all(
      [28, 68].map(async (ms) => pixel(page, await fittedX(page, ms), y)),
    );
    assert(outside[0] - inside[0] > 15, "the area is shaded");

    const ruler = await middleOf(page.locator("#axis"));
    await drag(page, { x: await fittedX(page, 59.5), y: ruler }, { x: await fittedX(page, 85), y: ruler });
    const names = async () => (await rows()).map((row) => row.split(" ")[0]);
    assert.deepEqual(await names(), ["run", "gemm", "hipLaunchKernel", "scale"]);
    await page.locator("#drawer").getByRole("button", { name: "Name" }).click();
    assert.deepEqual(await names(), ["gemm", "hipLaunchKernel", "run", "scale"]);
    await page.locator("#drawer").getByRole("button", { name: "Kernel 2" }).click();
    assert.deepEqual(await names(), ["gemm", "scale"]);
  });

  pageTest("a link restores the view, and garbage in it is ignored", "launches", async (page, visit) => {
    const address = page.url().split("#")[0];
    const state = async (page) => [
      ...(await Promise.all(["#window", "#matches", "#drawer"].map((part) => text(page, part)))),
      await page.locator("html").getAttribute("data-theme"),
      await page.locator(".lane").count(),
    ];
    const whole = await state(page);
    await page.locator("#search").fill("gemm");
    await settle(page);
    await press(page, "Enter", "Escape", "f");
    await page.locator("#theme").click();
    await page.locator("#fold-all").click();
    const before = await state(page);
    assert.deepEqual([before[1], ...before.slice(3)], ["2 of 4", "dark", 0]);
    await page.locator("#copy-link").click();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    assert(copied.startsWith(`${address}#`), copied);
    await page.waitForURL(copied);
    assert.deepEqual(await state(await visit(copied)), before);

    await page.goto(`${address}#view=9,NaN&event=1,2,99&area=5,1e9&folded=7,-1&scroll=x&theme=pink&%zz`);
    await page.locator("#drawer").waitFor({ state: "hidden" });
    assert.deepEqual((await state(page)).toSpliced(2, 1), whole.toSpliced(2, 1));
  });

  pageTest("names that look like markup stay text", "markup", async (page) => {
    const markup = '</script><b id="bold">a &amp; b</b>';
    const shows = async (selector, wanted = markup) => {
      assert((await text(page, selector)).includes(wanted), `${selector} lacks ${wanted}`);
      assert.equal(await page.locator("#bold").count(), 0);
    };
    const range = await label(page, "</script>");
    assert.equal(range.text, markup);
    assert((await hover(page, range)).includes(markup));
    assert((await hover(page, await label(page, "inner"))).includes(`Inside ${markup}`));
    await shows("#labels");
    await shows("#notices");
    await shows("h1", '<b id="bold">');
    await page.mouse.click(range.x, range.y);
    await shows("#drawer-title");
    await shows("#drawer .code");
    await press(page, "r");
    await page.locator("#drawer td").getByRole("button", { name: markup }).click();
    await shows("#matches", "1 of 1");
    assert.equal(await page.locator("#search").inputValue(), markup);
    await page.locator("#search").fill("hipLaunch");
    await shows("#drawer .arrow-end", '<b id="bold">kernel');
    assert(await page.locator("#simulated").isHidden());
  });
}
