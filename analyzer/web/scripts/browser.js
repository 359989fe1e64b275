// Opens a timeline page in headless Chromium, for the tests and the README's screenshot.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{ text: string, x: number, y: number }} Label A text on a canvas, in the page's pixels. */

/** @returns {Promise<import("playwright-core").Browser>} */
export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Runs in the page: notes on each canvas the texts that were drawn since it was last cleared. */
function noteLabels() {
  const prototype = CanvasRenderingContext2D.prototype;
  const { clearRect, fillText } = prototype;
  prototype.clearRect = function (...rectangle) {
    Reflect.set(this.canvas, "labels", []);
    clearRect.apply(this, rectangle);
  };
  prototype.fillText = function (text, x, y) {
    const point = this.getTransform().transformPoint({ x, y });
    const { left, top } = this.canvas.getBoundingClientRect();
    Reflect.get(this.canvas, "labels").push({
      text,
      x: left + point.x / devicePixelRatio,
      y: top + point.y / devicePixelRatio,
    });
    fillText.call(this, text, x, y);
  };
}

/** @param {Page} page @param {string} place A URL or a file's path. @returns {Promise<void>} */
export async function open(page, place) {
  await page.addInitScript(noteLabels);
  await page.goto(URL.canParse(place) ? place : pathToFileURL(place).href);
  await page.waitForSelector("#labels .group, #pinned b");
  await settle(page);
}

/** Waits until input has been answered and drawn. @param {Page} page @returns {Promise<void>} */
export async function settle(page) {
  await page.evaluate(async () => {
    for (let quiet = 0; quiet < 2;) {
      await new Promise(requestAnimationFrame);
      quiet = document.getElementById("plot")?.ariaBusy === "true" ? 0 : quiet + 1;
    }
  });
}

/** @param {Page} page @param {string} canvas @returns {Promise<Label[]>} */
export async function labels(page, canvas = "#plot") {
  await settle(page);
  return page.locator(canvas).evaluate((element) => Reflect.get(element, "labels"));
}
