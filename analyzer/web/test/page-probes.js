// Reads a timeline page as a user sees it: its pixels and its texts.

import assert from "node:assert/strict";
import { labels, settle } from "../scripts/browser.js";

export async function label(page, prefix) {
  const drawn = await labels(page);
  const found = drawn.find(({ text }) => text.startsWith(prefix));
  assert(found, `no "${prefix}" among ${drawn.map(({ text }) => text).join(", ")}`);
  return found;
}

export async function hover(page, { x, y }) {
  await page.mouse.move(x, y);
  await settle(page);
  return (await page.locator("#tooltip").innerText()).replace(/\s+/g, " ");
}

/** The [left, right] of each coloured stretch along the line above a track's labels. */
export async function bars(page, y) {
  await settle(page);
  return page.locator("#plot").evaluate((canvas, y) => {
    const { left, top } = canvas.getBoundingClientRect();
    const { data } = canvas.getContext("2d").getImageData(0, y - top - 9, canvas.width, 1);
    const found = [];
    for (let x = 0; x < canvas.width; x++) {
      const channels = data.slice(4 * x, 4 * x + 3);
      if (Math.max(...channels) - Math.min(...channels) < 28) continue;
      if (found.at(-1)?.[1] === left + x) found.at(-1)[1]++;
      else found.push([left + x, left + x + 1]);
    }
    return found;
  }, y);
}

export function assertNear(actual, expected, tolerance = 3) {
  const near =
    actual.length === expected.length &&
    actual.every((value, index) => Math.abs(value - expected[index]) <= tolerance);
  assert(near, `${actual.join()} is not near ${expected.join()}`);
}

/** Where a moment is while a trace of `spanMs` is fitted to the plot, with its margins of 1.5%. */
export async function fittedX(page, ms, spanMs = 100) {
  const { x, width } = await page.locator("#plot").boundingBox();
  return x + (width * (ms / spanMs + 0.015)) / 1.03;
}

export async function middleOf(locator) {
  const { y, height } = await locator.boundingBox();
  return y + height / 2;
}

/** The red, green and blue at a point of the page. */
export async function pixel(page, x, y, canvas = "#plot") {
  await settle(page);
  return page.locator(canvas).evaluate(
    (canvas, [x, y]) => {
      const { left, top } = canvas.getBoundingClientRect();
      return [
        ...canvas
          .getContext("2d")
          .getImageData(x - left, y - top, 1, 1)
          .data.slice(0, 3),
      ];
    },
    [x, y],
  );
}

export async function text(page, selector) {
  await settle(page);
  return (await page.locator(selector).innerText()).replace(/\s+/g, " ").trim();
}

export async function drag(page, from, to) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 2 });
  await page.mouse.up();
  await settle(page);
}

export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settle(page);
  }
}
