// The time axis.

import { byId, clearCanvas } from "./dom";
import { formatTime } from "./format";
import type { Theme } from "./theme";
import type { Viewport } from "./viewport";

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

export function drawAxis(view: Viewport, { stepNs, times }: Ticks, theme: Theme): void {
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
    if (x + 6 + context.measureText(label).width < view.width) context.fillText(label, x + 6, HEIGHT / 2 + 1);
    context.globalAlpha = 0.4;
    context.fillRect(x, 9, 1, HEIGHT);
    context.globalAlpha = 1;
  }
}
