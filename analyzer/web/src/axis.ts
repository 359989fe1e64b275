// The time axis.

import { byId, clearCanvas } from "./dom";
import { formatRounded, formatTime } from "./format";
import { type Context, extent, fillRounded } from "./pen";
import type { Region } from "./selection";
import type { Theme } from "./theme";
import { type Viewport, clamp } from "./viewport";

const HEIGHT = 30;
const MIN_TICK_GAP = 90;
/** Past this many steps from zero, labels would be long and alike, so they count from a base. */
const MAX_ABSOLUTE_STEPS = 10_000;

export interface Ticks {
  stepNs: number;
  times: number[];
}

export function ticksOf(view: Viewport): Ticks {
  const leastNs = Math.max(1, view.pixelNs * MIN_TICK_GAP);
  const power = 10 ** Math.floor(Math.log10(leastNs));
  const stepNs = power * ([1, 2, 5].find((multiple) => multiple * power >= leastNs) ?? 10);
  const times = [];
  for (let ns = Math.max(0, Math.ceil(view.startNs / stepNs)) * stepNs; ns <= view.endNs; ns += stepNs)
    times.push(ns);
  return { stepNs, times };
}

export function drawAxis(view: Viewport, { stepNs, times }: Ticks, theme: Theme, area?: Region): void {
  const baseStepNs = 1000 ** Math.ceil(Math.log10(view.spanNs) / 3);
  const baseNs =
    view.startNs / stepNs > MAX_ABSOLUTE_STEPS ? Math.floor(view.startNs / baseStepNs) * baseStepNs : 0;
  byId("axis-base").textContent = baseNs > 0 ? `${formatTime(baseNs, baseStepNs)} +` : "Time since the start";

  const context = clearCanvas(byId("axis"), view.width, HEIGHT);
  context.font = `11px ${theme.get("font")}`;
  context.fillStyle = theme.get("muted");
  for (const ns of times) {
    const x = Math.round(view.x(ns));
    const label = formatTime(ns - baseNs, stepNs, view.endNs - baseNs);
    const right = x + 6 + context.measureText(label).width;
    const covered = area && right > view.x(area.startNs) && x < view.x(area.endNs);
    if (right < view.width && !covered) context.fillText(label, x + 6, HEIGHT / 2 + 1);
    context.globalAlpha = 0.4;
    context.fillRect(x, 9, 1, HEIGHT);
    context.globalAlpha = 1;
  }
  if (area && area.endNs >= view.startNs && area.startNs <= view.endNs) drawSpan(context, view, theme, area);
}

/** A bracket over the selected area, with its duration. */
function drawSpan(context: Context, view: Viewport, theme: Theme, area: Region): void {
  const [left, width] = extent(view, area);
  const text = formatRounded(area.endNs - area.startNs);
  context.font = `600 11px ${theme.get("font")}`;
  const pill = context.measureText(text).width + 16;
  const beside = left + width + pill + 4 < view.width ? left + width + 4 : left - pill - 4;
  const pillLeft = clamp(pill + 8 < width ? left + (width - pill) / 2 : beside, 0, view.width - pill);
  context.fillStyle = theme.get("panel");
  context.fillRect(left, 0, width, HEIGHT);
  context.fillStyle = theme.get("gpu");
  context.fillRect(left, HEIGHT / 2, width, 1);
  for (const x of [left, left + width]) context.fillRect(x - 1, 6, 3, HEIGHT);
  fillRounded(context, pillLeft, HEIGHT / 2 - 9, pill, 19, 9.5);
  context.fillStyle = theme.get("background");
  context.fillText(text, pillLeft + 8, HEIGHT / 2 + 1);
}
