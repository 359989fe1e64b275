// Durations on a logarithmic axis, with their percentiles marked.

import { element } from "../dom";
import { formatRounded, formatTime } from "../format";
import type { Histogram } from "./insights";
import { counted, formatDuration, formatPercent } from "./numbers";
import { shape } from "./parts";
import { attachTip, indexAt } from "./tip";

const HEIGHT = 136;
const TOP = 20;
const BASE = HEIGHT - 20;
const SIDE = 6;
const MIN_TICK_GAP = 62;
const MARK_LABEL_WIDTH = 30;
/** Where a duration of zero stands, which has no logarithm. */
const ZERO_NS = 0.5;

export interface Plot {
  histogram: Histogram;
  width: number;
  colour: string;
  /** What the durations are of, in the plural. */
  events: string;
  /** One duration to point out among them. */
  ownNs?: number;
}

export function drawHistogram({ histogram, width, colour, events, ownNs }: Plot): HTMLElement {
  const { bins, percentilesNs } = histogram;
  const log = (ns: number): number => Math.log(Math.max(ZERO_NS, ns));
  const [from, to] = [log(bins[0]?.[0] ?? 0), log(bins.at(-1)?.[1] ?? 1)];
  // A lone bin is a bar in the middle, not a wall.
  const margin = Math.max(1e-9, to - from) * (bins.length === 1 ? 5 : 0.04);
  const [low, high] = [from - margin, to + margin];
  const x = (ns: number): number => SIDE + ((width - 2 * SIDE) * (log(ns) - low)) / (high - low);
  const tallest = Math.max(...bins.map(([, , count]) => count));
  const total = bins.reduce((sum, [, , count]) => sum + count, 0);

  const svg = shape("svg", { width, height: HEIGHT, role: "img", "aria-label": "Histogram of durations" });
  for (const [ns, label] of ticks(Math.exp(low), Math.exp(high), x)) {
    if (x(ns) < 18 || x(ns) > width - 18) continue;
    svg.append(
      shape("line", { class: "p-gridline", x1: x(ns), x2: x(ns), y1: TOP, y2: BASE + 4 }),
      shape("text", { class: "p-tick", x: x(ns), y: HEIGHT - 4 }, label),
    );
  }
  bins.forEach(([fromNs, toNs, count], index) => {
    // An outlier among millions still shows.
    const height = Math.max(2, ((BASE - TOP - 4) * count) / tallest);
    const across = { x: x(fromNs), width: Math.max(1, x(toNs) - x(fromNs) - 1) };
    const column = shape("rect", { ...across, y: TOP, height: BASE - TOP, class: "p-column" });
    const bar = shape("rect", { ...across, y: BASE - height, height, rx: 1.5, fill: colour, class: "p-bin" });
    svg.append(shape("g", { "data-index": index }, column, bar));
  });
  svg.append(shape("line", { class: "p-baseline", x1: 0, x2: width, y1: BASE + 0.5, y2: BASE + 0.5 }));

  const marks = percentilesNs.map((ns, index) => ({ at: x(ns), label: ["p50", "p90", "p99"][index] ?? "" }));
  if (ownNs !== undefined) marks.push({ at: x(ownNs), label: "this" });
  svg.append(...drawMarks(marks, width));

  const figure = element("div", "p-histogram", svg);
  attachTip(figure, (target) => {
    const bin = bins[indexAt(target)];
    if (!bin) return undefined;
    const [fromNs, toNs, count] = bin;
    const heading = `${counted(count, events)} · ${formatPercent((100 * count) / total)}`;
    const step = Math.max(1, (toNs - fromNs) / 10);
    const extent = `${formatTime(fromNs, step)} to ${formatTime(toNs, step)}`;
    return [
      element("strong", "", heading),
      element("p", "", toNs - fromNs > 1 ? extent : formatDuration(fromNs)),
    ];
  });
  return figure;
}

/** Labels move apart where their lines stand close. */
function drawMarks(marks: { at: number; label: string }[], width: number): SVGElement[] {
  let free = MARK_LABEL_WIDTH / 2;
  const inOrder = marks.sort((a, b) => a.at - b.at);
  return inOrder.map(({ at, label }, index) => {
    const last = width - MARK_LABEL_WIDTH * (marks.length - index - 0.5);
    const x = Math.min(Math.max(at, free), last);
    free = x + MARK_LABEL_WIDTH;
    return shape(
      "g",
      { class: label === "this" ? "p-mark p-own" : "p-mark" },
      shape("path", { d: `M${at} ${BASE}V${TOP}L${x} ${TOP - 6}` }),
      shape("text", { x, y: TOP - 10 }, label),
    );
  });
}

/** Round durations, as many as have room: 1, 2, 5, 10 or powers of ten, or even steps in a narrow span. */
function ticks(lowNs: number, highNs: number, x: (ns: number) => number): [number, string][] {
  const roomy = (list: number[]): boolean =>
    list.every((ns, index) => index === 0 || x(ns) - x(list[index - 1] ?? 0) >= MIN_TICK_GAP);
  const inside = (ns: number): boolean => ns >= lowNs && ns <= highNs;
  const powers = Array.from({ length: 19 }, (_, power) => 10 ** power);
  const round = powers.flatMap((power) => [power, 2 * power, 5 * power]);
  if (highNs / lowNs > 8) {
    const sparse = [1, 2, 3, 6].map((skip) => powers.filter((_, power) => power % skip === 0));
    const lists = [round, powers.flatMap((power) => [power, 3 * power]), ...sparse];
    const chosen = lists.map((list) => list.filter(inside)).find(roomy) ?? [];
    return chosen.map((ns) => [ns, formatRounded(ns)]);
  }
  for (const step of round.filter((step) => (highNs - lowNs) / step < 20)) {
    const list = Array.from({ length: 21 }, (_, index) => (Math.ceil(lowNs / step) + index) * step).filter(
      inside,
    );
    if (roomy(list)) return list.map((ns) => [ns, formatTime(ns, step)]);
  }
  return [];
}
