// Turns the toolbar, the mouse and touch into moves and selections.

import { byId, offsetIn } from "./dom";
import * as link from "./link";
import type { Point } from "./scene";
import type { Region } from "./selection";
import type { Shape } from "./source";
import type { Timeline } from "./timeline";

const BUTTON_ZOOM = 2;
const ZOOM_PER_WHEEL_PIXEL = 1.004;
const WHEEL_LINE_PIXELS = 32;
/** How far the pointer may move in a click, or miss an area's edge. */
const SLACK = 4;

export function attachControls(timeline: Timeline): void {
  attachToolbar(timeline);
  attachWheel(timeline);
  attachPlot(timeline);
  attachRuler(timeline);
}

function dragSelects(): boolean {
  return link.get("drag") !== "pan";
}

function attachToolbar(timeline: Timeline): void {
  const { view } = timeline;
  const onClick = (id: string, act: () => void): void => {
    byId(id).addEventListener("click", () => {
      act();
      timeline.refresh();
    });
  };
  const allFolded = (): boolean => timeline.layout.folded.size === timeline.layout.groups.length;
  onClick("zoom-in", () => view.zoom(BUTTON_ZOOM, view.width / 2));
  onClick("zoom-out", () => view.zoom(1 / BUTTON_ZOOM, view.width / 2));
  onClick("fit", () => view.fit());
  onClick("theme", () => timeline.theme.toggle());
  onClick("drag-selects", () => link.set("drag", dragSelects() ? "pan" : undefined));
  onClick("fold-all", () => timeline.fold(allFolded() ? [] : timeline.layout.groups));
  timeline.onDraw.push(() => {
    byId("drag-selects").ariaPressed = String(dragSelects());
    byId("fold-all").ariaPressed = String(allFolded());
    document.body.classList.toggle("drag-selects", dragSelects());
  });
}

function attachWheel(timeline: Timeline): void {
  const { view, scroller, plot } = timeline;
  const onWheel = (event: WheelEvent): void => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
    const [across, down] = [event.deltaX * scale, event.deltaY * scale];
    const scrolls = event.target === plot && scroller.scrollHeight > scroller.clientHeight;
    const x = event.target === byId("overview") ? view.width / 2 : event.offsetX;
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) view.pan(across || down);
    else if (event.ctrlKey || event.metaKey || !scrolls) view.zoom(ZOOM_PER_WHEEL_PIXEL ** -down, x);
    else return;
    event.preventDefault();
    timeline.refresh();
  };
  for (const target of [plot, byId("axis"), byId("overview")])
    target.addEventListener("wheel", onWheel, { passive: false });
}

interface Gesture {
  move: (point: Point) => void;
  end: () => void;
}

/** Tells a drag from a click, and follows it beyond the element. */
function onDrag(target: HTMLElement, begin: (point: Point, event: PointerEvent) => Gesture): void {
  let held: { origin: Point; gesture: Gesture; dragged: boolean } | undefined;
  target.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    const origin = offsetIn(target, event);
    held = { origin, gesture: begin(origin, event), dragged: false };
    target.setPointerCapture(event.pointerId);
  });
  target.addEventListener("pointermove", (event) => {
    if (!held || !event.isPrimary) return;
    const point = offsetIn(target, event);
    held.dragged ||= Math.hypot(point.x - held.origin.x, point.y - held.origin.y) > SLACK;
    if (held.dragged) held.gesture.move(point);
  });
  target.addEventListener("lostpointercapture", () => {
    held?.gesture.end();
    held = undefined;
  });
}

/** Drags out an area from a moment to the pointer. */
function selecting(timeline: Timeline, anchorNs: number, tracksTo: (y: number) => Region["tracks"]): Gesture {
  const { view, selection } = timeline;
  return {
    move({ x, y }) {
      const times = [anchorNs, view.time(x)].map((ns) => view.within(Math.round(ns)));
      selection.draft = { startNs: Math.min(...times), endNs: Math.max(...times), tracks: tracksTo(y) };
      timeline.refresh();
    },
    end() {
      const { draft } = selection;
      selection.draft = undefined;
      if (draft && draft.endNs > draft.startNs) selection.selectArea(draft);
      timeline.refresh();
    },
  };
}

function panning({ view, scroller, plot }: Timeline, last: Point): Gesture {
  return {
    move(point) {
      view.pan(last.x - point.x);
      scroller.scrollTop += last.y - point.y;
      last = point;
      plot.classList.add("dragging");
    },
    end: () => plot.classList.remove("dragging"),
  };
}

function attachPlot(timeline: Timeline): void {
  const { view, scroller, plot, selection } = timeline;
  let dragged = false;
  const point = (where?: Point): void => {
    timeline.pointer = where;
    timeline.refresh();
  };
  onDrag(plot, (origin, event) => {
    const anchor = origin.y + scroller.scrollTop;
    const tracksTo = (y: number): Region["tracks"] => {
      const reach = y + scroller.scrollTop;
      const places = timeline.layout.placesBetween(Math.min(anchor, reach), Math.max(anchor, reach));
      const [first, last] = [places[0], places.at(-1)];
      return first && last && [first.track, last.track];
    };
    const gesture =
      event.pointerType === "touch" || event.shiftKey === dragSelects()
        ? panning(timeline, origin)
        : selecting(timeline, view.time(origin.x), tracksTo);
    dragged = false;
    return {
      move(where) {
        dragged = true;
        gesture.move(where);
        point();
      },
      end: gesture.end,
    };
  });
  plot.addEventListener("pointermove", (event) => event.buttons === 0 && point(offsetIn(plot, event)));
  plot.addEventListener("pointerleave", () => point());

  // A first click opens the drawer, which may scroll the lanes or come under the pointer. So the second
  // click of a pair is taken wherever it lands, and applies to what the first one hit.
  let first: { x: number; shape?: Shape } | undefined;
  plot.addEventListener("click", (event) => {
    if (dragged) return;
    const where = offsetIn(plot, event);
    const signpost = timeline.signpostAt(where);
    if (signpost) {
      timeline.goTo(signpost.target);
      return;
    }
    first = { x: where.x, shape: timeline.hitAt(where)?.shape };
    selection.select(first.shape);
    if (first.shape) timeline.scrollTo(first.shape.track);
  });
  addEventListener("mousedown", (event) => {
    if (event.detail !== 2) first = undefined;
    else if (first) event.preventDefault();
  });
  const onSecondClick = (event: MouseEvent): void => {
    if (!first || event.detail !== 2) return;
    event.stopPropagation();
    const { shape, x } = first;
    if (shape && shape.endNs > shape.startNs) view.show(shape.startNs, shape.endNs);
    else view.zoom(4, x);
    if (shape && shape.events > 1) selection.select();
    timeline.refresh();
  };
  addEventListener("click", onSecondClick, { capture: true });
}

/** Dragging on the ruler selects in all lanes, or moves an edge of the area. */
function attachRuler(timeline: Timeline): void {
  const { view, selection } = timeline;
  const axis = byId("axis");
  const oppositeEdge = (x: number): number | undefined => {
    const { area } = selection;
    if (area && Math.abs(view.x(area.startNs) - x) <= SLACK) return area.endNs;
    return area && Math.abs(view.x(area.endNs) - x) <= SLACK ? area.startNs : undefined;
  };
  onDrag(axis, ({ x }) => {
    const edgeNs = oppositeEdge(x);
    const tracks = edgeNs === undefined ? undefined : selection.area?.tracks;
    return selecting(timeline, edgeNs ?? view.time(x), () => tracks);
  });
  axis.addEventListener("pointermove", (event) =>
    axis.classList.toggle("on-edge", oppositeEdge(event.offsetX) !== undefined),
  );
}
