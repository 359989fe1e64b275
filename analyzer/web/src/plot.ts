// Draws the lanes and their shapes.

import type { Ticks } from "./axis";
import { drawCounter } from "./counters";
import { formatCount, formatRounded } from "./format";
import { type Band, type Row, type Strip, between, isHeading, pausesOf, rowsOf } from "./layout";
import { drawLosses, drawPause } from "./marks";
import { BLEED, type Context, extent, fillRounded, label, polygon } from "./pen";
import { type Scene, shapesBetween } from "./scene";
import type { Shape } from "./source";
import type { Viewport } from "./viewport";

const TEXT_INSET = 6;
const MIN_LABEL_WIDTH = 30;
/** The opacity of what a search does not find. */
const DIMMED = 0.18;

/** How much of a shape its events fill. */
export function density({ events, busyNs, startNs, endNs }: Shape, pixelNs: number): number {
  return events === 1 ? 1 : Math.min(1, busyNs / Math.max(endNs - startNs, pixelNs));
}

export class Painter {
  private readonly view: Viewport;

  constructor(
    private readonly context: Context,
    private readonly scene: Scene,
  ) {
    this.view = scene.view;
    context.font = `500 11.5px ${scene.theme.get("font")}`;
  }

  band(band: Band, ticks: Ticks): void {
    const { context, view, scene } = this;
    const { theme, picture } = scene;
    const { top, height, lane, counter } = band;
    const heading = isHeading(band);
    context.fillStyle = theme.get(heading ? "band" : lane?.gpu ? "gpu-band" : "background");
    context.fillRect(0, top, view.width, height);
    context.fillStyle = theme.get("grid");
    for (const ns of heading ? [] : ticks.times) context.fillRect(Math.round(view.x(ns)), top, 1, height);
    context.fillStyle = theme.get("line");
    context.fillRect(0, top + height - 1, view.width, 1);
    for (const track of pausesOf(band)) {
      for (const shape of shapesBetween(scene, track, 0, view.width)) {
        drawPause(context, scene, band, shape, density(shape, view.pixelNs));
      }
    }
    if (heading) {
      context.fillStyle = theme.get("muted");
      label(context, band.group.detail, 12, top + height / 2, view.width - 24);
    }
    if (counter) {
      drawCounter(context, scene, band, counter);
      this.unanswered(band, picture.samples.has(counter.id));
    }
    for (const row of between(rowsOf(band), scene.scrollTop, scene.scrollTop + scene.height)) {
      shapesBetween(scene, row.track, -BLEED, view.width + BLEED).forEach((shape, index, shapes) => {
        const opacity = scene.matches?.(shape.name) === false ? DIMMED : 1;
        if (shape.style === "mark") this.mark(shape, row, opacity, shapes[index + 1]);
        else this.span(shape, row, opacity);
      });
      context.globalAlpha = 1;
      this.unanswered(row, picture.shapes.has(row.track));
    }
    drawLosses(context, scene, band);
  }

  /** Rings the hovered or the selected shape, or an end of its arrows. */
  outline(shape: Shape, colour: string, lineWidth: number): void {
    const { context, view } = this;
    const row = this.scene.layout.placeOf(shape.track);
    if (!row || this.scene.layout.folded.has(row.group)) return;
    const [left, width] = extent(view, shape);
    if (left + width < 0 || left > view.width) return;
    context.strokeStyle = colour;
    context.lineWidth = lineWidth;
    if (shape.style === "mark" && shape.events === 1) {
      this.diamond(view.x(shape.startNs), row);
    } else {
      context.beginPath();
      context.roundRect(left - lineWidth / 2, row.top + 0.5, width + lineWidth, row.height - 1, 3);
    }
    context.stroke();
  }

  /** Shades what the source has yet to answer for, which must not pass for idle time. */
  private unanswered({ top, height }: Strip, answered: boolean): void {
    const { context, view } = this;
    const { picture, theme } = this.scene;
    const { startNs, endNs } = view.visible();
    const shade = (fromNs: number, toNs: number): void => {
      if (toNs <= fromNs) return;
      const [left, width] = extent(view, { startNs: fromNs, endNs: toNs });
      context.fillStyle = theme.get("band");
      fillRounded(context, left, top + height / 2 - 4, width, 8, 4);
    };
    shade(startNs, answered ? Math.min(endNs, picture.startNs) : endNs);
    if (answered) shade(Math.max(startNs, picture.endNs), endNs);
  }

  private span(shape: Shape, row: Row, opacity: number): void {
    const { context } = this;
    const [left, width] = extent(this.view, shape);
    const paint = this.scene.theme.paint(shape);
    context.fillStyle = paint.fill;
    context.globalAlpha = opacity * (0.45 + 0.55 * density(shape, this.view.pixelNs));
    if (width < 6) context.fillRect(left, row.top + 1, width, row.height - 2);
    else fillRounded(context, left, row.top + 1, width, row.height - 2, 3);

    const [textLeft, right] = [Math.max(0, left) + TEXT_INSET, Math.min(this.view.width, left + width)];
    if (right - textLeft + TEXT_INSET < MIN_LABEL_WIDTH) return;
    const middle = row.top + row.height / 2 + 0.5;
    const text = shape.events > 1 ? `${formatCount(shape.events)} merged` : shape.name;
    context.fillStyle = opacity < 1 ? this.scene.theme.get("muted") : paint.text;
    context.globalAlpha = opacity < 1 ? 0.7 : 1;
    const durationLeft = textLeft + label(context, text, textLeft, middle, right - textLeft - 3) + 8;
    if (shape.events > 1 || right - durationLeft < 52) return;
    context.globalAlpha *= 0.68;
    context.fillText(formatRounded(shape.endNs - shape.startNs), durationLeft, middle);
  }

  private mark(shape: Shape, row: Row, opacity: number, next?: Shape): void {
    const { context, view } = this;
    const { theme } = this.scene;
    const x = view.x(shape.startNs);
    context.globalAlpha = opacity;
    context.fillStyle = theme.paint(shape).fill;
    this.diamond(x, row);
    context.fill();
    const middle = row.top + row.height / 2;
    if (shape.events > 1) {
      const [left, width] = extent(view, shape);
      context.fillRect(left, middle - 1, width, 2);
      return;
    }
    const room = (next ? view.x(next.startNs) : view.width) - x - 18;
    context.fillStyle = theme.get("muted");
    if (room >= MIN_LABEL_WIDTH) label(context, shape.name, x + 9, middle + 0.5, room);
  }

  private diamond(x: number, row: Row): void {
    const [y, radius] = [row.top + row.height / 2, 5];
    polygon(this.context, [x - radius, y], [x, y - radius], [x + radius, y], [x, y + radius]);
  }
}
