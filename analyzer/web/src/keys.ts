// The keyboard. Keys are Perfetto's, where it has one for the job.

import { byId } from "./dom";
import type { Drawer } from "./drawer";
import type { Finder } from "./finder";
import { setWorking } from "./requests";
import { sameShape } from "./scene";
import type { Shape } from "./source";
import type { Timeline } from "./timeline";

const ZOOM_PER_SECOND = 8;
const SCREENS_PER_SECOND = 0.8;
/** A held key gets faster for this long, to this many times its first speed. */
const [RAMP_MS, TOP_SPEED] = [1200, 3];
/** The shortest press moves for this long. */
const TAP_MS = 100;
/** What `F` leaves on each side of the selection, as a share of its length. */
const FOCUS_MARGIN = 0.25;

/** By position, so that they work on any keyboard layout. */
const MOTIONS: Record<string, { zoom: number; pan: number } | undefined> = {
  KeyW: { zoom: 1, pan: 0 },
  KeyS: { zoom: -1, pan: 0 },
  KeyA: { zoom: 0, pan: -1 },
  KeyD: { zoom: 0, pan: 1 },
  ArrowLeft: { zoom: 0, pan: -1 },
  ArrowRight: { zoom: 0, pan: 1 },
};

/** Whether a key is for the timeline, and not for a text box, a dialog or the browser. */
function isOurs(event: KeyboardEvent): boolean {
  const within = (selector: string): boolean =>
    event.target instanceof Element && event.target.closest(selector) !== null;
  if (event.defaultPrevented || within("input, select, textarea, dialog")) return false;
  if (event.key.startsWith("Arrow") && within("aside")) return false;
  // Many layouts need AltGr or Option for brackets.
  if ("[]".includes(event.key) && !event.metaKey) return true;
  return !event.ctrlKey && !event.metaKey && !event.altKey;
}

export function attachKeys(timeline: Timeline, finder: Finder, drawer: Drawer): void {
  const { view, selection } = timeline;
  const help = byId("help") as HTMLDialogElement;
  /** The work that `[` came from, so that `]` returns to it among a graph's many kernels. */
  let cameFrom: Shape | undefined;

  const focusSelection = (): void => {
    const { stretch, event } = selection;
    if (!stretch) return;
    const marginNs = (stretch.endNs - stretch.startNs) * FOCUS_MARGIN;
    if (marginNs > 0) view.show(stretch.startNs - marginNs, stretch.endNs + marginNs);
    else view.centre(stretch.startNs);
    if (event.shape) timeline.scrollTo(event.shape.track);
    timeline.refresh();
  };
  const goTo = (shape?: Shape | null): void => {
    if (shape) timeline.goTo(shape);
  };
  const actions: Record<string, (() => void) | undefined> = {
    "0": () => view.fit(),
    f: focusSelection,
    q: () => drawer.toggle(),
    r() {
      const { shape } = selection.event;
      if (shape && shape.endNs > shape.startNs)
        selection.selectArea({ startNs: shape.startNs, endNs: shape.endNs });
    },
    "["() {
      const { shape, details } = selection.event;
      if (details?.launch) cameFrom = shape;
      goTo(details?.launch);
    },
    "]"() {
      const work = selection.event.details?.work ?? [];
      goTo(work.find((shape) => sameShape(shape, cameFrom)) ?? work[0]);
    },
    ",": () => selection.step(true, goTo),
    ".": () => selection.step(false, goTo),
    "/": () => finder.focus(),
    "?": () => help.showModal(),
    escape: () => (selection.stretch ? selection.select() : finder.restore("")),
  };
  addEventListener("keydown", (event) => {
    if (!isOurs(event)) return;
    const steps =
      event.key === "Enter" && [timeline.scroller, document.body].some((part) => part === event.target);
    const action = steps ? () => finder.step(event.shiftKey) : actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
    timeline.refresh();
  });
  byId("drawer-focus").addEventListener("click", focusSelection);
  byId("show-help").addEventListener("click", () => help.showModal());
  help.addEventListener("click", (event) => {
    if (event.target === help || event.target === byId("help-close")) help.close();
  });
  attachMotions(timeline);
}

function attachMotions(timeline: Timeline): void {
  const { view } = timeline;
  /** For each key that moves the view: when it went down, how long it has moved, and how long it may. */
  const held = new Map<string, { downMs: number; movedMs: number; untilMs: number }>();
  let animating = false;

  const animate = (): void => {
    for (const [code, key] of held) {
      const heldMs = Math.min(performance.now() - key.downMs, key.untilMs);
      const speed = 1 + (TOP_SPEED - 1) * Math.min(1, key.movedMs / RAMP_MS);
      // A frame that came late must not throw the view far.
      const seconds = (speed * Math.min(TAP_MS, Math.max(0, heldMs - key.movedMs))) / 1000;
      const { zoom = 0, pan = 0 } = MOTIONS[code] ?? {};
      if (zoom) view.zoom(ZOOM_PER_SECOND ** (zoom * seconds), timeline.pointer?.x ?? view.width / 2);
      view.pan(pan * seconds * SCREENS_PER_SECOND * view.width);
      key.movedMs = heldMs;
      if (heldMs >= key.untilMs) held.delete(code);
    }
    timeline.refresh();
    setWorking(held, (animating = held.size > 0));
    // After the frame that `refresh` has just asked for has been drawn.
    if (animating) requestAnimationFrame(animate);
  };

  addEventListener("keydown", (event) => {
    if (!MOTIONS[event.code] || !isOurs(event)) return;
    event.preventDefault();
    if (held.get(event.code)?.untilMs === Infinity) return;
    held.set(event.code, { downMs: performance.now(), movedMs: 0, untilMs: Infinity });
    if (!animating) animate();
  });
  addEventListener("keyup", (event) => {
    const key = held.get(event.code);
    if (key) key.untilMs = Math.max(TAP_MS, key.movedMs);
  });
  addEventListener("blur", () => held.clear());
}
