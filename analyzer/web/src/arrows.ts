// Draws the arrows from a call to the GPU work that it launched.

import { formatCount, formatRounded } from "./format";
import { GROUP_HEIGHT } from "./layout";
import { type Context, fillRounded, label, polygon } from "./pen";
import type { Point, Scene } from "./scene";
import type { Details, Shape } from "./source";
import { clamp } from "./viewport";

const HEAD = 7;
const EDGE = 3;
const SIGN_HEIGHT = 20;
const MAX_SIGN_TEXT = 260;
/** Past this many, only the first and the last get an arrow. */
const FEW = 8;

/** Stands where an arrow leaves the screen or enters a folded group, and leads to its other end. */
export interface Signpost {
  left: number;
  top: number;
  width: number;
  height: number;
  target: Shape;
}

interface End extends Point {
  /** Which way its shape lies, if it cannot be seen. */
  hidden?: string;
}

export function linkedTo({ launch, work }: Details): Shape[] {
  return launch ? [launch] : work;
}

function endOf({ view, layout, scrollTop, height }: Scene, shape: Shape, ns: number): End | undefined {
  const place = layout.placeOf(shape.track);
  if (!place) return undefined;
  const y = place.top + place.height / 2;
  // The pinned heading covers the top of a scrolled plot.
  const [top, bottom] = [scrollTop + (scrollTop > 0 ? GROUP_HEIGHT : 0), scrollTop + height];
  const ways: [boolean, string][] = [
    [shape.endNs < view.startNs, "←"],
    [shape.startNs > view.endNs, "→"],
    [y < top, "↑"],
    [y > bottom, "↓"],
    [layout.folded.has(place.group), "›"],
  ];
  return {
    x: clamp(view.x(ns), EDGE, view.width - EDGE),
    y: clamp(y, top + EDGE, bottom - EDGE),
    hidden: ways.find(([applies]) => applies)?.[1],
  };
}

/** Returns the signposts, in the scrolled content's pixels. */
export function drawArrows(
  context: Context,
  scene: Scene,
  shape: Shape,
  details: Details,
  colour: string,
): Signpost[] {
  const others = linkedTo(details);
  const beyond = new Map<string, { end: End; target: Shape; count: number }>();
  const unlisted = details.workCount - details.work.length;
  let wayBefore: string | undefined;
  context.save();
  for (const [place, other] of others.entries()) {
    const isLast = place === others.length - 1;
    const [call, work] = details.launch ? [other, shape] : [shape, other];
    // A call that waits for its work is still running when that starts.
    const leavesNs = call.endNs <= work.startNs ? (call.startNs + call.endNs) / 2 : call.startNs;
    const [from, to] = [endOf(scene, call, leavesNs), endOf(scene, work, work.startNs)];
    if (!from || !to || (from.hidden && from.hidden === to.hidden)) continue;
    const end = details.launch ? from : to;
    if (end.hidden) {
      const sign = beyond.get(end.hidden) ?? { end, target: other, count: 0 };
      // The work that is not listed lies between the last two.
      const between = isLast && end.hidden === wayBefore ? unlisted : 0;
      beyond.set(end.hidden, { ...sign, count: sign.count + between + 1 });
    }
    wayBefore = end.hidden;
    if (others.length <= FEW || place === 0 || isLast)
      arrow(context, from, to, colour, scene.theme.get("background"));
  }
  context.restore();
  return [...beyond.values()].map(({ end, target, count }) => {
    const gapNs = target.startNs - shape.startNs;
    const gap = `${formatRounded(Math.abs(gapNs))} ${gapNs < 0 ? "earlier" : "later"}`;
    const more = count > 1 ? ` and ${formatCount(count - 1)} more` : "";
    return { ...signpost(context, scene, end, target.name, `${more} · ${gap}`, colour), target };
  });
}

function arrow(context: Context, from: Point, to: Point, colour: string, halo: string): void {
  const pull = clamp(Math.abs(to.x - from.x) / 2, 24, 160);
  const curve = new Path2D();
  curve.moveTo(from.x, from.y);
  const bendX = Math.max(0, to.x - HEAD - pull);
  curve.bezierCurveTo(from.x, from.y + (to.y - from.y) * 0.7, bendX, to.y, to.x - HEAD, to.y);
  context.strokeStyle = halo;
  context.lineWidth = 3.5;
  context.stroke(curve);
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = 1.75;
  context.stroke(curve);
  fillRounded(context, from.x - 3, from.y - 3, 6, 6, 3);
  polygon(context, [to.x, to.y], [to.x - HEAD - 1, to.y - 4.5], [to.x - HEAD - 1, to.y + 4.5]);
  context.fill();
}

function signpost(
  context: Context,
  scene: Scene,
  end: End,
  name: string,
  note: string,
  colour: string,
): Omit<Signpost, "target"> {
  const { view, theme, scrollTop } = scene;
  const text = `${end.hidden ?? ""} ${name}`;
  const textWidth = Math.min(MAX_SIGN_TEXT, Math.ceil(context.measureText(text).width));
  const width = textWidth + context.measureText(note).width + 18;
  const left = clamp(end.x - width / 2, EDGE, view.width - width - EDGE);
  const highest = scrollTop + (scrollTop > 0 ? GROUP_HEIGHT : 0) + EDGE;
  const top = clamp(end.y - SIGN_HEIGHT / 2, highest, scrollTop + scene.height - SIGN_HEIGHT - EDGE);
  context.fillStyle = colour;
  fillRounded(context, left, top, width, SIGN_HEIGHT, SIGN_HEIGHT / 2);
  context.fillStyle = theme.get("background");
  const middle = top + SIGN_HEIGHT / 2 + 0.5;
  label(context, text, left + 9, middle, textWidth);
  context.fillText(note, left + 9 + textWidth, middle);
  return { left, top, width, height: SIGN_HEIGHT };
}
