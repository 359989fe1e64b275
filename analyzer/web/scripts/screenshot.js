// Takes the README's picture: two steps from the middle of the demo, with the pointer on a kernel.
// Usage: node scripts/screenshot.js PAGE.html OUTPUT.png [light|dark]

import { labels, launch, open, settle } from "./browser.js";

const WIDTH = 1400;
const MIN_HEIGHT = 620;

const [input, output, scheme] = process.argv.slice(2);
if (!input || !output) throw new Error("usage: screenshot.js PAGE.html OUTPUT.png [light|dark]");

const browser = await launch();
const page = await browser.newPage({
  viewport: { width: WIDTH, height: 1200 },
  colorScheme: scheme === "light" ? "light" : "dark",
});
await open(page, input);

/** @param {import("playwright-core").Locator} locator @returns {Promise<{ x: number, y: number, width: number, height: number }>} */
async function box(locator) {
  const found = await locator.boundingBox();
  if (!found) throw new Error(`${locator} is not on the page`);
  return found;
}

const last = await box(page.locator(".lane").last());
const footer = await box(page.locator("footer"));
await page.setViewportSize({
  width: WIDTH,
  height: Math.max(MIN_HEIGHT, last.y + last.height + footer.height),
});

const plot = await box(page.locator("#plot"));
const steps = (await labels(page)).filter(({ text }) => /^step/.test(text));
const step = steps[Math.floor(steps.length / 2)];
if (!step) throw new Error("the page shows no range called step");
await page.mouse.dblclick(step.x + 4, step.y);
await page.mouse.move(plot.x + 8, step.y);
await page.keyboard.down("Control");
await page.mouse.wheel(0, 172);
await page.keyboard.up("Control");

/** Rests the pointer on a kernel whose card shows a full name. @returns {Promise<void>} */
async function hoverKernel() {
  for (const lane of await page.locator(".lane.gpu").all()) {
    const { y, height } = await box(lane);
    for (let x = plot.x + plot.width * 0.58; x < WIDTH; x += 3) {
      await page.mouse.move(x, y + height / 2);
      await settle(page);
      if (await page.locator("#tooltip p.code").isVisible()) return;
    }
  }
  throw new Error("no kernel has a name that is shortened");
}

await hoverKernel();
await page.screenshot({ path: output });
await browser.close();
