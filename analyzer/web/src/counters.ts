// Draws a counter as steps, on a scale that holds still while the view moves.

import { formatReading } from "./format";
import type { Strip } from "./layout";
import { BLEED, type Context, fillRounded } from "./pen";
import type { Scene } from "./scene";
import type { Counter, Sample } from "./source";
import { clamp } from "./viewport";

const TOP_ROOM = 7;
const MIN_RISER_GAP = 3;

function heightOf(value: number, { top, height }: Strip, { min, max }: Counter): number {
  const low = Math.min(0, min);
  const share = max > low ? clamp((value - low) / (max - low), 0, 1) : 0;
  return top + height - 2 - share * (height - 2 - TOP_ROOM);
}

export function drawCounter(
  context: Context,
  { view, theme, picture }: Scene,
  strip: Strip,
  counter: Counter,
): void {
  const samples = picture.samples.get(counter.id) ?? [];
  const [first] = samples;
  if (!first) return;
  const x = (ns: number): number => Math.round(clamp(view.x(view.within(ns)), -BLEED, view.width + BLEED));
  const y = (value: number): number => heightOf(value, strip, counter);
  const [line, area] = [new Path2D(), new Path2D()];
  area.moveTo(x(first.timeNs), y(0));
  let lastWidth = 0;
  samples.forEach(({ timeNs, max, last }, index) => {
    const [left, right] = [x(timeNs), x(samples[index + 1]?.timeNs ?? picture.endNs)];
    // Changes within one pixel show their peak, so that none is hidden.
    const steps: [number, number, number][] = [[left, right, last]];
    if (max > last) steps.splice(0, 1, [left, left + 1, max], [left + 1, right, last]);
    for (const [from, to, value] of steps) {
      if (to <= from) continue;
      // Risers between narrow steps would make a solid block.
      if (Math.min(lastWidth, to - from) < MIN_RISER_GAP) line.moveTo(from, y(value));
      for (const path of [line, area]) for (const edge of [from, to]) path.lineTo(edge, y(value));
      lastWidth = to - from;
    }
  });
  area.lineTo(x(picture.endNs), y(0));

  context.save();
  context.fillStyle = context.strokeStyle = theme.get("counter");
  context.globalAlpha = 0.26;
  context.fill(area);
  context.globalAlpha = 1;
  context.lineWidth = 1.25;
  context.lineJoin = "bevel";
  context.stroke(line);

  const [low, high] = [counter.min, counter.max].map((value) => formatReading(value, counter.unit, true));
  const scale = counter.min < 0 ? `${low} to ${high}` : `max ${high}`;
  context.font = `10px ${theme.get("font")}`;
  context.fillStyle = theme.get("background");
  context.globalAlpha = 0.85;
  fillRounded(context, 4, strip.top + 12, context.measureText(scale).width + 10, 15, 4);
  context.globalAlpha = 1;
  context.fillStyle = theme.get("muted");
  context.fillText(scale, 9, strip.top + 20);
  context.restore();
}

/** Marks the value under the pointer. */
export function drawReading(
  context: Context,
  { theme }: Scene,
  strip: Strip,
  { counter, sample }: { counter: Counter; sample: Sample },
  x: number,
): void {
  context.fillStyle = theme.get("counter");
  fillRounded(context, x - 3.5, heightOf(sample.last, strip, counter) - 3.5, 7, 7, 3.5);
}
