// Takes the README's picture: a step from the middle of the demo, with a kernel selected.
// Usage: node scripts/screenshot.js PAGE.html OUTPUT.png [light|dark]

import { labels, launch, open, settle } from "./browser.js";

const [input, output, scheme] = process.argv.slice(2);
if (!input || !output) throw new Error("usage: screenshot.js PAGE.html OUTPUT.png [light|dark]");

const browser = await launch();
const page = await browser.newPage({
  viewport: { width: 1560, height: 905 },
  colorScheme: scheme === "light" ? "light" : "dark",
});
await open(page, input);

/** Selects a match, counted from the selected event or the left of the screen.
 * @param {string} text @param {number} skipped @returns {Promise<void>} */
async function find(text, skipped) {
  await page.locator("#search").fill(text);
  await settle(page);
  for (let left = skipped; left > 0; left--) await page.keyboard.press("Enter");
  await settle(page);
}

await find("clip gradients", 8);
await find("step", 0);
await page.locator("#drawer-focus").click();
const step = (await labels(page)).filter(({ text }) => text.startsWith("step")).at(1);
if (!step) throw new Error("the page shows no range called step");
await page.mouse.dblclick(step.x + 4, step.y);
await find("attn_fwd", 4);
await page.locator("#search").fill("");
await page.locator("#search").blur();
await page.mouse.move(0, 0);
await settle(page);
await page.screenshot({ path: output });
await browser.close();
