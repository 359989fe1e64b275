// Turns the mouse, touch and keyboard into moves of the timeline.

import { byId } from "./dom";
import type { Timeline } from "./timeline";

const BUTTON_ZOOM = 2;
const ZOOM_PER_WHEEL_PIXEL = 1.004;
const WHEEL_LINE_PIXELS = 32;
const KEY_ZOOM_PER_SECOND = 12;
const KEY_SCREENS_PER_SECOND = 1;
/** A tap moves as far as holding the key for this long. */
const TAP_SECONDS = 0.08;

/** By position, so that they work on any keyboard layout. */
const MOTIONS: Record<string, { zoom: number; pan: number } | undefined> = {
  KeyW: { zoom: 1, pan: 0 },
  KeyS: { zoom: -1, pan: 0 },
  KeyA: { zoom: 0, pan: -1 },
  KeyD: { zoom: 0, pan: 1 },
  ArrowLeft: { zoom: 0, pan: -1 },
  ArrowRight: { zoom: 0, pan: 1 },
};

export function attachControls(timeline: Timeline): void {
  const { view } = timeline;
  const onClick = (id: string, act: () => void): void => {
    byId(id).addEventListener("click", () => {
      act();
      timeline.refresh();
    });
  };
  onClick("zoom-in", () => view.zoom(BUTTON_ZOOM, view.width / 2));
  onClick("zoom-out", () => view.zoom(1 / BUTTON_ZOOM, view.width / 2));
  onClick("fit", () => view.fit());
  onClick("theme", () => timeline.theme.toggle());
  attachWheel(timeline);
  attachPointer(timeline);
  attachKeys(timeline);
  timeline.scroller.focus();
}

function attachWheel(timeline: Timeline): void {
  const { view, scroller, plot } = timeline;
  const onWheel = (event: WheelEvent): void => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
    const [across, down] = [event.deltaX * scale, event.deltaY * scale];
    const scrolls = event.target === plot && scroller.scrollHeight > scroller.clientHeight;
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) view.pan(across || down);
    else if (event.ctrlKey || event.metaKey || !scrolls)
      view.zoom(ZOOM_PER_WHEEL_PIXEL ** -down, event.offsetX);
    else return;
    event.preventDefault();
    timeline.refresh();
  };
  for (const target of [plot, byId("axis")]) target.addEventListener("wheel", onWheel, { passive: false });
}

function attachPointer(timeline: Timeline): void {
  const { view, scroller, plot } = timeline;
  let grip: PointerEvent | undefined;
  const point = (event?: PointerEvent): void => {
    timeline.pointer = event && { x: event.offsetX, y: event.offsetY };
    plot.classList.toggle("dragging", grip !== undefined && !event);
    timeline.refresh();
  };
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    grip = event;
    plot.setPointerCapture(event.pointerId);
    point(event);
  });
  plot.addEventListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    if (grip) {
      view.pan(grip.clientX - event.clientX);
      scroller.scrollTop += grip.clientY - event.clientY;
      grip = event;
    }
    point(grip ? undefined : event);
  });
  plot.addEventListener("lostpointercapture", (event) => {
    grip = undefined;
    point(event);
  });
  plot.addEventListener("pointerleave", (event) => {
    // A finger leaves as soon as it lifts, and its card should stay.
    if (event.pointerType !== "touch") point();
  });
  plot.addEventListener("dblclick", (event) => timeline.zoomToShapeAt(event.offsetX, event.offsetY));
}

function attachKeys(timeline: Timeline): void {
  const { view } = timeline;
  /** For each held key, the moment up to which it has moved the view. */
  const held = new Map<string, number>();
  let animating = false;

  const move = (code: string, seconds: number): void => {
    const { zoom = 0, pan = 0 } = MOTIONS[code] ?? {};
    view.zoom(KEY_ZOOM_PER_SECOND ** (zoom * seconds), timeline.pointer?.x ?? view.width / 2);
    view.pan(pan * seconds * KEY_SCREENS_PER_SECOND * view.width);
    timeline.refresh();
  };
  const animate = (nowMs: number): void => {
    for (const [code, movedUntilMs] of held) {
      if (nowMs <= movedUntilMs) continue;
      move(code, (nowMs - movedUntilMs) / 1000);
      held.set(code, nowMs);
    }
    animating = held.size > 0;
    if (animating) requestAnimationFrame(animate);
  };

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "0") {
      view.fit();
      timeline.refresh();
    }
    if (!MOTIONS[event.code]) return;
    event.preventDefault();
    if (held.has(event.code)) return;
    move(event.code, TAP_SECONDS);
    held.set(event.code, event.timeStamp + TAP_SECONDS * 1000);
    if (!animating) animate(event.timeStamp);
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
}
