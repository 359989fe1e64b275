// Small things that every canvas draws.

import type { Viewport } from "./viewport";

const MAX_LABEL_CHARACTERS = 300;
/** Shapes are cut this far beyond the screen: a canvas has only floats. */
export const BLEED = 8;

export type Context = CanvasRenderingContext2D;

/** The left edge and width of a stretch, on whole device pixels. */
export function extent(
  view: Viewport,
  { startNs, endNs }: { startNs: number; endNs: number },
): [number, number] {
  const snap = (ns: number): number =>
    Math.round(Math.max(-BLEED, Math.min(view.width + BLEED, view.x(ns))) * devicePixelRatio) /
    devicePixelRatio;
  const left = snap(startNs);
  const width = snap(endNs) - left;
  // A hairline keeps neighbours of one colour apart.
  return [left, width >= 4 ? width - 1 : Math.max(1, width)];
}

/** Draws as much of the text as fits, and returns the width that it took. */
export function label(context: Context, text: string, x: number, y: number, room: number): number {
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

export function fillRounded(
  context: Context,
  x: number,
  y: number,
  width: number,
  height: number,
  radius: number,
): void {
  context.beginPath();
  context.roundRect(x, y, width, height, radius);
  context.fill();
}

/** Starts a closed path through the corners. */
export function polygon(context: Context, ...corners: [number, number][]): void {
  context.beginPath();
  for (const corner of corners) context.lineTo(...corner);
  context.closePath();
}
