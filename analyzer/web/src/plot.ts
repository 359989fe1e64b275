// Draws the lanes' shapes, and finds the one under the pointer.

import type { Ticks } from "./axis";
import { clearCanvas } from "./dom";
import { formatCount, formatRounded } from "./format";
import { type Band, type Row, pausesOf, rowsBetween } from "./layout";
import type { Shape, Track } from "./source";
import type { Theme } from "./theme";
import type { Viewport } from "./viewport";

const TEXT_INSET = 6;
const MIN_LABEL_WIDTH = 30;
const MAX_LABEL_CHARACTERS = 300;
const HATCH_GAP = 9;
/** How far the pointer may miss a thin shape. */
const REACH = 5;

/** Everything that one picture shows. */
export interface Scene {
  view: Viewport;
  scrollTop: number;
  height: number;
  bands: Band[];
  shapes: ReadonlyMap<Track, Shape[]>;
}

export interface Hit {
  shape: Shape;
  /** A pause has none. */
  row?: Row;
}

/** `x` and `y` are relative to the canvas. */
export function hitTest({ view, scrollTop, bands, shapes }: Scene, x: number, y: number): Hit | undefined {
  const top = y + scrollTop;
  const band = bands.find((band) => band.top <= top && top < band.top + band.height);
  if (!band) return undefined;
  const nearest = (tracks: Track[]): Shape | undefined => {
    let [best, bestDistance]: [Shape | undefined, number] = [undefined, REACH];
    for (const shape of tracks.flatMap((track) => shapes.get(track) ?? [])) {
      const distance = Math.max(0, view.x(shape.startNs) - x, x - view.x(shape.endNs));
      if (distance <= bestDistance) [best, bestDistance] = [shape, distance];
    }
    return best;
  };
  const [row] = rowsBetween(band, top, top);
  const event = row && nearest([row.track]);
  if (event) return { shape: event, row };
  const pause = nearest(pausesOf(band));
  return pause && { shape: pause };
}

export function drawPlot(canvas: HTMLElement, scene: Scene, ticks: Ticks, theme: Theme, hit?: Hit): void {
  const context = clearCanvas(canvas, scene.view.width, scene.height);
  context.translate(0, -scene.scrollTop);
  const painter = new Painter(context, scene, theme);
  for (const band of scene.bands) painter.band(band, ticks);
  if (hit?.row) painter.outline(hit.shape, hit.row);
}

/** How much of a shape its events fill. */
function density({ events, busyNs, startNs, endNs }: Shape, pixelNs: number): number {
  return events === 1 ? 1 : Math.min(1, busyNs / Math.max(endNs - startNs, pixelNs));
}

class Painter {
  private readonly view: Viewport;

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly scene: Scene,
    private readonly theme: Theme,
  ) {
    this.view = scene.view;
    context.font = `500 11.5px ${theme.get("font")}`;
  }

  band(band: Band, ticks: Ticks): void {
    const { context, theme, view, scene } = this;
    const { top, height, lane } = band;
    context.fillStyle = theme.get(!lane ? "band" : lane.gpu ? "gpu-band" : "background");
    context.fillRect(0, top, view.width, height);
    context.fillStyle = theme.get("grid");
    for (const ns of lane ? ticks.times : []) context.fillRect(Math.round(view.x(ns)), top, 1, height);
    context.fillStyle = theme.get("line");
    context.fillRect(0, top + height - 1, view.width, 1);
    if (!lane) {
      context.fillStyle = theme.get("muted");
      this.label(band.group.detail, 12, top + height / 2, view.width - 24);
    }
    for (const track of pausesOf(band)) {
      for (const shape of scene.shapes.get(track) ?? []) this.pause(shape, band);
    }
    for (const row of rowsBetween(band, scene.scrollTop, scene.scrollTop + scene.height)) {
      scene.shapes.get(row.track)?.forEach((shape, index, shapes) => {
        if (shape.style === "mark") this.mark(shape, row, shapes[index + 1]);
        else this.span(shape, row);
      });
    }
  }

  outline(shape: Shape, row: Row): void {
    const { context } = this;
    context.strokeStyle = this.theme.get("text");
    context.lineWidth = 1.5;
    if (shape.style === "mark") {
      this.diamond(this.view.x(shape.startNs), row);
    } else {
      const [left, width] = this.extent(shape);
      context.beginPath();
      context.roundRect(left - 0.5, row.top + 0.5, width + 1, row.height - 1, 3);
    }
    context.stroke();
  }

  /** The left edge and width on whole device pixels, cut near the screen: a canvas has only floats. */
  private extent({ startNs, endNs }: Shape): [number, number] {
    const snap = (x: number): number => Math.round(x * devicePixelRatio) / devicePixelRatio;
    const left = snap(Math.max(-8, this.view.x(startNs)));
    const width = snap(Math.min(this.view.width + 8, this.view.x(endNs))) - left;
    // A hairline keeps neighbours of one colour apart.
    return [left, width >= 4 ? width - 1 : Math.max(1, width)];
  }

  private span(shape: Shape, row: Row): void {
    const { context } = this;
    const [left, width] = this.extent(shape);
    const paint = this.theme.paint(shape);
    context.fillStyle = paint.fill;
    context.globalAlpha = 0.45 + 0.55 * density(shape, this.view.pixelNs);
    if (width < 6) {
      context.fillRect(left, row.top + 1, width, row.height - 2);
    } else {
      context.beginPath();
      context.roundRect(left, row.top + 1, width, row.height - 2, 3);
      context.fill();
    }
    context.globalAlpha = 1;

    const [textLeft, right] = [Math.max(0, left) + TEXT_INSET, Math.min(this.view.width, left + width)];
    if (right - textLeft + TEXT_INSET < MIN_LABEL_WIDTH) return;
    const middle = row.top + row.height / 2 + 0.5;
    const text = shape.events > 1 ? `${formatCount(shape.events)} merged` : shape.name;
    context.fillStyle = paint.text;
    const durationLeft = textLeft + this.label(text, textLeft, middle, right - textLeft - 3) + 8;
    if (shape.events > 1 || right - durationLeft < 52) return;
    context.globalAlpha = 0.68;
    context.fillText(formatRounded(shape.endNs - shape.startNs), durationLeft, middle);
    context.globalAlpha = 1;
  }

  private mark(shape: Shape, row: Row, next?: Shape): void {
    const { context, view } = this;
    const x = view.x(shape.startNs);
    context.fillStyle = this.theme.paint(shape).fill;
    this.diamond(x, row);
    context.fill();
    const middle = row.top + row.height / 2;
    if (shape.events > 1) {
      const [left, width] = this.extent(shape);
      context.fillRect(left, middle - 1, width, 2);
      return;
    }
    const room = (next ? view.x(next.startNs) : view.width) - x - 18;
    context.fillStyle = this.theme.get("muted");
    if (room >= MIN_LABEL_WIDTH) this.label(shape.name, x + 9, middle + 0.5, room);
  }

  private diamond(x: number, row: Row): void {
    const { context } = this;
    const [y, radius] = [row.top + row.height / 2, 5];
    context.beginPath();
    context.moveTo(x - radius, y);
    context.lineTo(x, y - radius);
    context.lineTo(x + radius, y);
    context.lineTo(x, y + radius);
    context.closePath();
  }

  private pause(shape: Shape, { top, height }: Band): void {
    const { context } = this;
    const [left, width] = this.extent(shape);
    context.save();
    context.fillStyle = context.strokeStyle = this.theme.get("pause");
    context.globalAlpha = 0.04 + 0.1 * density(shape, this.view.pixelNs);
    context.fillRect(left, top, width, height);
    if (width >= HATCH_GAP && shape.events === 1) {
      context.beginPath();
      context.rect(left, top, width, height);
      context.clip();
      context.beginPath();
      // The lines are those where x + y is a multiple of the gap, so they continue from lane to lane.
      for (let x = left - ((left + top) % HATCH_GAP); x < left + width + height; x += HATCH_GAP) {
        context.moveTo(x, top);
        context.lineTo(x - height, top + height);
      }
      context.lineWidth = 1;
      context.stroke();
      context.globalAlpha = 1;
      if (width > 60) context.fillText("Paused", Math.max(0, left) + 8, top + height - 13);
    }
    context.restore();
  }

  /** Draws as much of the text as fits, and returns the width that it took. */
  private label(text: string, x: number, y: number, room: number): number {
    const { context } = this;
    let shown = text.slice(0, MAX_LABEL_CHARACTERS);
    let [length, width] = [shown.length, context.measureText(shown).width];
    while (width > room) {
      length = Math.min(length - 1, Math.floor((length * room) / width));
      if (length < 2) return room;
      shown = `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
      width = context.measureText(shown).width;
    }
    context.fillText(shown, x, y);
    return shown === text ? width : room;
  }
}
