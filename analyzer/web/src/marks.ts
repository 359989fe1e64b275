// Draws where the trace has holes: pauses, and events that were lost.

import { type Band, isHeading } from "./layout";
import { BLEED, type Context, extent, polygon } from "./pen";
import type { Scene } from "./scene";
import type { Shape } from "./source";

const HATCH_GAP = 9;

export function drawPause(
  context: Context,
  { view, theme }: Scene,
  band: Band,
  shape: Shape,
  density: number,
): void {
  const { top, height } = band;
  const [left, width] = extent(view, shape);
  context.save();
  context.fillStyle = context.strokeStyle = theme.get("pause");
  context.globalAlpha = 0.04 + 0.1 * density;
  context.fillRect(left, top, width, height);
  if (width >= HATCH_GAP && shape.events === 1 && !isHeading(band)) {
    context.beginPath();
    context.rect(left, top, width, height);
    context.clip();
    context.beginPath();
    // The lines are those where x + y is a multiple of the gap, so they join from lane to lane.
    const first = Math.floor((left + top) / HATCH_GAP) * HATCH_GAP;
    for (let sum = first; sum < left + width + top + height; sum += HATCH_GAP) {
      context.moveTo(sum - top, top);
      context.lineTo(sum - top - height, top + height);
    }
    context.lineWidth = 1;
    context.globalAlpha = 0.22;
    context.stroke();
    context.globalAlpha = 1;
    if (width > 60) context.fillText("Paused", Math.max(0, left) + 8, top + height - 13);
  }
  context.restore();
}

/** A warning sign on the group's heading, and a dashed line through its lanes. */
export function drawLosses(context: Context, { view, theme }: Scene, band: Band): void {
  const { top, height } = band;
  const columns = new Set(band.group.losses.map((loss) => Math.round(view.x(view.within(loss.timeNs)))));
  for (const x of columns) {
    if (x < -BLEED || x > view.width + BLEED) continue;
    context.fillStyle = theme.get("accent");
    if (!isHeading(band)) {
      for (let y = top; y < top + height; y += 6) context.fillRect(x, y, 1, 3);
      continue;
    }
    const [centre, base] = [x + 0.5, top + height - 7];
    polygon(context, [centre - 9, base], [centre, base - 16], [centre + 9, base]);
    context.fill();
    context.fillRect(x, base, 1, 7);
    context.fillStyle = "#fff";
    context.fillRect(centre - 0.75, base - 10.5, 1.5, 5);
    context.fillRect(centre - 0.75, base - 4, 1.5, 1.75);
  }
}
