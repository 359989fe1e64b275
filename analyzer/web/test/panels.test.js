// Drives the side panel of the pages that tests/timeline/panels.rs writes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "../scripts/browser.js";

const MARKUP = '</text><b id="bold">&amp;';

assert(process.env.PAGES, "run through `cargo test --test timeline -- --ignored`");
const browser = await launch();
after(() => browser.close());

/** Every test also checks that the page logs no error, and that no name has become an element. */
function panelTest(name, file, fragment, body) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    await page.goto(`${pathToFileURL(`${process.env.PAGES}/${file}.html`).href}#${fragment}`);
    const pane = page.locator('.p-pane[aria-busy="false"]:visible');
    await pane.waitFor();
    await body(page, pane);
    assert.equal(await page.locator("#bold").count(), 0);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const words = async (locator) => (await locator.innerText()).replace(/\s+/g, " ");

/** Of each row in the document: its name, and the cell at a position. */
function rows(pane, position) {
  return pane
    .locator(".p-lines .p-row")
    .evaluateAll(
      (rows, at) =>
        rows.map(({ children }) => [children[0].textContent.slice(0, 12), children[at].textContent]),
      position,
    );
}

async function linked(page, name) {
  await page.waitForURL((url) => new URLSearchParams(url.hash.slice(1)).has(name));
  return new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name);
}

panelTest("a finding leads to its example", "steps", "", async (page, pane) => {
  const card = pane.locator(".p-card").first();
  // 9 × 290 µs + 590 µs of 10 ms.
  assert.match(await words(card), /3\.20 ms at stake · 32\.0%/);
  await card.locator("h3").click();
  // The wait from 3.1 to 3.69 ms is the middle third, give or take the timeline's own margin.
  const [startNs, endNs] = (await linked(page, "view")).split(",").map(Number);
  assert.equal(startNs + endNs, 3_100_000 + 3_690_000);
  assert.equal(Math.round((endNs - startNs) / 590_000), 3);
});

panelTest("kernels sort, filter, and show their durations", "steps", "tab=kernels", async (page, pane) => {
  const [vectorized, markup] = ["vectorized_e", MARKUP.slice(0, 12)];
  const byTotal = [
    [vectorized, "3.70 ms"],
    [markup, "2.00 ms"],
    ["scale", "1.00 ms"],
  ];
  assert.deepEqual(await rows(pane, 1), byTotal);
  await pane.getByRole("button", { name: "Calls" }).click();
  assert.deepEqual((await rows(pane, 3))[0], [markup, "20"]);
  assert.equal(await linked(page, "kernels-sort"), "-calls");

  await pane.getByRole("searchbox").fill("FLOAT* native");
  assert.equal(await words(pane.locator(".p-summary")), "1 of 3 names · 3.70 ms");
  await pane.locator(".p-lines .p-name").hover();
  assert.match(await words(page.locator(".p-tip")), /void at::native::vectorized.*\(int, float\*\)/);
  await pane.locator(".p-lines .p-name").click();
  assert.equal(
    await words(pane.locator(".p-facts")),
    "Min 100 µs Median 400 µs p90 400 µs p99 400 µs Max 400 µs",
  );
  const [short, long] = await pane
    .locator(".p-bin")
    .evaluateAll((bins) =>
      bins.map((bin) => ({ x: bin.getBBox().x, width: bin.getBBox().width, height: bin.getBBox().height })),
    );
  assert.equal(Math.round(long.height / short.height), 9);
  // On a logarithmic axis, 200 µs is halfway from 100 to 400.
  const middle = await pane.locator(".p-tick", { hasText: "200 µs" }).getAttribute("x");
  assert(Math.abs(middle - (short.x + long.x + long.width) / 2) < 1.5);

  await pane.getByRole("button", { name: "Find in timeline" }).click();
  await page.locator("#matches", { hasText: "1 of 10" }).waitFor();
});

panelTest("flame frames are as wide as their time, and zoom", "steps", "tab=flame", async (page, pane) => {
  const expectWidths = async (whole, parts) => {
    const widths = await pane
      .locator(".p-picture rect")
      .evaluateAll((all) => all.map((it) => it.getBBox().width + 1));
    assert.deepEqual(
      widths.map((width) => Math.round((whole * width) / widths[0])),
      parts,
    );
  };
  // By row: all; the steps and what is outside; their ranges and scale; the kernels in those ranges.
  await expectWidths(67, [67, 57, 10, 37, 20, 10, 37, 20]);
  await pane.getByRole("searchbox").fill("<b id");
  assert.equal(await words(pane.locator(".p-summary")), "2.00 ms · 29.9%");
  assert.equal(await pane.locator(".p-picture g:not([opacity])").count(), 2);

  await pane.locator(".p-picture g", { hasText: "step N" }).click();
  await expectWidths(57, [57, 37, 20, 37, 20]);
  assert.deepEqual(await pane.locator(".p-crumbs button").allTextContents(), ["All", "step N"]);
  await pane.locator(".p-picture g", { hasText: "forward" }).hover();
  assert.equal(
    await words(page.locator(".p-tip")),
    "forward Total 3.70 ms Of all 55.2% Of parent 64.9% Kernels 10",
  );

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    pane.getByTitle("Save as SVG").click(),
  ]);
  const file = await page.evaluate(
    (text) => {
      const parsed = new DOMParser().parseFromString(text, "image/svg+xml");
      const tags = new Set([...parsed.querySelectorAll("*")].map(({ tagName }) => tagName));
      return {
        tags: [...tags].sort(),
        titles: [...parsed.querySelectorAll("title")].map((it) => it.textContent),
      };
    },
    readFileSync(await download.path(), "utf8"),
  );
  assert.deepEqual(file.tags, ["g", "rect", "svg", "text", "title"]);
  assert.equal(file.titles[2], `${MARKUP}\ufffd</b>\n2.00 ms · 29.9%`);
  await pane.getByRole("button", { name: "All" }).click();
  await expectWidths(67, [67, 57, 10, 37, 20, 10, 37, 20]);
});

panelTest("samples are drawn by source or by code object", "samples", "tab=flame", async (page, pane) => {
  const saved = async () => {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      pane.getByTitle("Save as SVG").click(),
    ]);
    return page.evaluate(
      (text) =>
        [...new DOMParser().parseFromString(text, "image/svg+xml").querySelectorAll("g title")].map(
          (it) => it.textContent,
        ),
      readFileSync(await download.path(), "utf8"),
    );
  };
  assert((await saved()).includes('<b id="bold">.h:2\n3 samples · 75.0%'));
  await page.getByLabel("Flame graph", { exact: true }).selectOption("code");
  await pane.locator(".p-picture g", { hasText: "unknown code object" }).waitFor();
  assert((await saved()).includes("s_nop 0 at 0x104\n1 sample · 25.0%"));
});

panelTest(
  "a long table draws only its visible rows",
  "requests",
  "tab=ranges&ranges-sort=name",
  async (page, pane) => {
    const first = await rows(pane, 1);
    assert(first.length < 50);
    assert.deepEqual(first[9], ["request 10", "10 ns"]);
    await pane.getByRole("grid").press("End");
    assert.deepEqual((await rows(pane, 1)).at(-1), ["request 2000", "20.0 µs"]);
    assert.match(await words(pane.locator(".p-sheet")), /^request 20000 .*Among 20,000 ranges “request N”/);

    await page.getByRole("tab", { name: "Kernels" }).click();
    await pane.getByText("No kernels in this trace.").waitFor();
    await page.waitForURL(/tab=kernels/);
  },
);

panelTest(
  "a double click finds a row that its sheet then covers",
  "requests",
  "tab=ranges&ranges-sort=name",
  async (page, pane) => {
    const grid = await pane.getByRole("grid").boundingBox();
    const [x, y] = [grid.x + 60, grid.y + grid.height - 30];
    const name = await page.evaluate(
      ([x, y]) => document.elementFromPoint(x, y).closest(".p-row").firstChild.textContent,
      [x, y],
    );
    await page.mouse.dblclick(x, y);
    assert.equal(await page.locator("#search").inputValue(), name);
    assert((await words(pane.locator(".p-sheet"))).startsWith(`${name} `));
  },
);
