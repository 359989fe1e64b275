// Asks the source of the pages that tests/timeline/source.rs wrote. Run that test, which sets PAGES.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { buildSync } from "esbuild";

const bundle = buildSync({ entryPoints: ["src/embedded.ts"], bundle: true, format: "esm", write: false });
const code = Buffer.from(bundle.outputFiles.map((file) => file.text).join("")).toString("base64");
/** @type {unknown} */
const bundled = await import(`data:text/javascript;base64,${code}`);
const { EmbeddedSource } = /** @type {typeof import("../src/embedded")} */ (bundled);

const ELEMENTWISE = "vectorized_elementwise_kernel<4, float>";
const [CALLS, NULL_STREAM, OTHER_STREAM] = [0, 1, 2];

/** Its data comes in small blocks, as a large page's does in large ones. @param {string} name */
function open(name) {
  const page = readFileSync(`${process.env.PAGES ?? ""}/${name}.html`, "utf8");
  const data = /<script id="trace"[^>]*>\s*([^<\s]*)/.exec(page)?.[1] ?? "";
  const blocks = Array.from(data.matchAll(/.{1,400}/g), ([textContent]) => ({
    textContent,
    remove: () => null,
  }));
  Object.assign(globalThis, { document: { querySelectorAll: () => blocks } });
  return EmbeddedSource.load();
}

const [graph, merged] = [await open("graph"), await open("merged")];

/** @param {import("../src/source").Source} source @param {number} track @param {number} timeNs */
async function shapeAt(source, track, timeNs, pixelNs = 1) {
  const shapes = await source.shapes({ tracks: [track], startNs: timeNs, endNs: timeNs, pixelNs });
  return shapes.get(track)?.[0] ?? assert.fail(`no shape at ${timeNs}`);
}

await test("links lead from work to its call, and from a call to its first ones and its last", async () => {
  const { launch, work } = await graph.details(await shapeAt(graph, OTHER_STREAM, 45_000));
  assert.deepEqual([launch, work], [await shapeAt(graph, CALLS, 700), []]);
  const both = (await graph.details(await shapeAt(graph, CALLS, 700))).work;
  assert.deepEqual(
    both.map((shape) => [shape.track, shape.endNs]),
    [
      [NULL_STREAM, 60_000],
      [OTHER_STREAM, 50_000],
    ],
  );
  const { work: many, workCount } = await graph.details(await shapeAt(graph, CALLS, 100));
  assert.equal(workCount, 300);
  assert.deepEqual(
    many.map((shape) => shape.startNs),
    [...Array.from({ length: 255 }, (_, index) => 1000 + index * 100), 30_900],
  );
});

await test("zooming separates what a pixel merged, but not what the budget did", async () => {
  const pixel = await shapeAt(graph, NULL_STREAM, 1000, 1000);
  assert.deepEqual([pixel.events, pixel.busyNs], [10, 600]);
  assert.deepEqual(await graph.details(pixel), {
    kind: "Kernel",
    fields: [],
    separable: true,
    launch: null,
    work: [],
    workCount: 0,
  });
  assert.equal((await merged.details(await shapeAt(merged, 0, 0))).separable, false);
});

await test("a search goes by start and track, wraps around, and knows full names", async () => {
  /** @param {string} text @param {number} startNs @param {number} track */
  const find = async (text, startNs, track, backward = false) => {
    const { shape, position, matches } = await graph.search({ text, from: { startNs, track }, backward });
    return [shape?.startNs, shape?.track, position, matches];
  };
  assert.deepEqual(await find("SCALE", 1000, NULL_STREAM), [1100, NULL_STREAM, 2, 300]);
  assert.deepEqual(await find("scale", 1000, NULL_STREAM, true), [30_900, NULL_STREAM, 300, 300]);
  assert.deepEqual(await find("at::native", 40_000, NULL_STREAM), [40_000, OTHER_STREAM, 2, 2]);
  assert.deepEqual(await find("at::native", 40_000, OTHER_STREAM), [40_000, NULL_STREAM, 1, 2]);
  assert.deepEqual(await find("at::native", 40_000, OTHER_STREAM, true), [40_000, NULL_STREAM, 1, 2]);
  assert.deepEqual(await find("work-items", 0, 0), [undefined, undefined, 0, 0]);
  const found = await merged.search({ text: "at::native", from: { startNs: -1, track: 0 }, backward: false });
  assert.deepEqual([found.shape?.name, found.shape?.events], [ELEMENTWISE, 6]);
  assert(found.lacksMerged);
  assert(
    !(await graph.search({ text: "scale", from: { startNs: 0, track: 0 }, backward: false })).lacksMerged,
  );
});

await test("statistics count whole the events in a half-open area, and do not name merged ones", async () => {
  const tracks = [NULL_STREAM, OTHER_STREAM];
  assert.deepEqual(await graph.statistics({ tracks, startNs: 30_660, endNs: 40_001 }), [
    { name: ELEMENTWISE, style: "kernel", events: 2, totalNs: 30_000, minNs: 10_000, maxNs: 20_000 },
    { name: "scale", style: "kernel", events: 3, totalNs: 180, minNs: 60, maxNs: 60 },
  ]);
  assert.deepEqual(await graph.statistics({ tracks, startNs: 30_960, endNs: 40_000 }), []);
  assert.deepEqual(await merged.statistics({ tracks: [0], startNs: 0, endNs: 405_000 }), [
    { name: null, style: "kernel", events: 3999, totalNs: 3999 * 60, minNs: null, maxNs: null },
    { name: "scale", style: "kernel", events: 1, totalNs: 5000, minNs: 5000, maxNs: 5000 },
    // The last is alone in its cell of 512 ns.
    { name: ELEMENTWISE, style: "kernel", events: 1, totalNs: 60, minNs: 60, maxNs: 60 },
  ]);
});

await test("a counter gives the sample before the stretch, and one to a pixel", async () => {
  /** @param {number} startNs @param {number} endNs @param {number} pixelNs */
  const samples = async (startNs, endNs, pixelNs) => {
    const found = await graph.samples([0], { startNs, endNs, pixelNs });
    return found.get(0)?.map(({ timeNs, min, max, last }) => [timeNs, min, max, last]);
  };
  assert.deepEqual(await samples(45_000, 55_000, 1), [
    [40_000, 2, 2, 2],
    [50_000, 1, 1, 1],
  ]);
  assert.deepEqual(await samples(0, 60_000, 45_000), [
    [1000, 0, 2, 2],
    [50_000, 0, 1, 0],
  ]);
});
