// Drives the pages that tests/timeline/browser.rs writes, and checks their pixels and texts.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { labels, launch, open, settle } from "../scripts/browser.js";

assert(process.env.PAGES, "run through `cargo test --test timeline -- --ignored`");
const browser = await launch();
after(() => browser.close());

/** Every test also checks that the page logs no error and asks for nothing but itself. */
function pageTest(name, file, body) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1216, height: 700 }, colorScheme: "light" });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
    await open(page, `${process.env.PAGES}/${file}.html`);
    await body(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

async function label(page, prefix) {
  const drawn = await labels(page);
  const found = drawn.find(({ text }) => text.startsWith(prefix));
  assert(found, `no "${prefix}" among ${drawn.map(({ text }) => text).join(", ")}`);
  return found;
}

async function hover(page, { x, y }) {
  await page.mouse.move(x, y);
  await settle(page);
  return (await page.locator("#tooltip").innerText()).replace(/\s+/g, " ");
}

/** The [left, right] of each coloured stretch along the line above a track's labels. */
async function bars(page, y) {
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

function assertNear(actual, expected, tolerance = 3) {
  const near =
    actual.length === expected.length &&
    actual.every((value, index) => Math.abs(value - expected[index]) <= tolerance);
  assert(near, `${actual.join()} is not near ${expected.join()}`);
}

/** Where a moment of the 100 ms trace is, by the axis's own labels, which stand 6 pixels right of their ticks. */
async function axisX(page, ms) {
  const [first, second] = (await labels(page, "#axis")).map(({ text, x }) => ({ ms: parseFloat(text), x }));
  return first.x - 6 + ((ms - first.ms) * (second.x - first.x)) / (second.ms - first.ms);
}

/** The pixels of the kernel that runs from 20 to 50 ms. */
async function kernelBar(page) {
  return (await bars(page, (await label(page, "vectorized")).y))[0];
}

pageTest("events are drawn in their lanes, at their times on the axis", "steps", async (page) => {
  assert.deepEqual(await page.locator("#labels .name").allInnerTexts(), [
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
  assert.match(await hover(page, { x: await axisX(page, 85), y: kernel.y }), /Recording paused/);
  await hover(page, { x: await axisX(page, 5), y: kernel.y });
  assert(await page.locator("#tooltip").isHidden());
});

pageTest("the wheel zooms about the pointer, and dragging pans", "steps", async (page) => {
  const [left, right] = await kernelBar(page);
  await page.mouse.move(left, 400);
  await page.mouse.wheel(0, -150);
  const zoomed = await kernelBar(page);
  assertNear([zoomed[0]], [left]);
  assert(zoomed[1] - zoomed[0] > 1.5 * (right - left));

  await page.mouse.down();
  await page.mouse.move(left - 100, 400, { steps: 4 });
  await page.mouse.up();
  assertNear(await kernelBar(page), [zoomed[0] - 100, zoomed[1] - 100]);
  await page.mouse.wheel(-40, 0);
  assertNear(await kernelBar(page), [zoomed[0] - 60, zoomed[1] - 60]);
  await page.getByRole("button", { name: "Fit" }).click();
  assertNear(await kernelBar(page), [left, right]);
});

pageTest("zooming at the edge stays on the trace", "steps", async (page) => {
  const plot = await page.locator("#plot").boundingBox();
  await page.mouse.move(plot.x + 2, 400);
  await page.mouse.wheel(0, -2000);
  assertNear([(await label(page, "step")).x], [plot.x], 25);
});

pageTest("W and S zoom, A and D pan, and 0 fits", "steps", async (page) => {
  const press = async (key) => {
    await page.keyboard.press(key);
    const [left, right] = await kernelBar(page);
    return { left, width: right - left };
  };
  const whole = await press("0");
  const zoomed = await press("w");
  assert(zoomed.width > whole.width * 1.1);
  const later = await press("d");
  assert(later.left < zoomed.left - 20);
  assert((await press("a")).left > later.left + 20);
  assert((await press("s")).width < zoomed.width / 1.1);
  await press("w");
  assert.deepEqual(await press("0"), whole);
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
  await page.getByText("Thread 2999").waitFor();
  assert.match(await hover(page, await label(page, "work 2999")), /work 2999/);
  await page.mouse.wheel(0, -1e6);
  await page.locator(".group").click();
  await settle(page);
  assert.equal(await page.locator(".lane").count(), 0);
});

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

pageTest("names that look like markup stay text", "markup", async (page) => {
  const markup = '</script><b id="bold">a &amp; b</b>';
  assert.equal((await label(page, "</script>")).text, markup);
  assert((await hover(page, await label(page, "</script>"))).includes(markup));
  assert((await hover(page, await label(page, "inner"))).includes(`Inside ${markup}`));
  assert.equal(await page.locator(".lane .name").innerText(), markup);
  assert.equal(await page.locator("#notices").textContent(), markup);
  assert.equal(await page.locator("h1").innerText(), '<b id="bold">');
  assert.equal(await page.locator("#bold").count(), 0);
  assert(await page.locator("#simulated").isHidden());
  const policy = await page.locator("meta[http-equiv=Content-Security-Policy]").getAttribute("content");
  assert.match(policy, /^default-src 'none'; script-src 'sha256-[^ ]+';/);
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
