// Keeps the view in the link, and restores it from there. A value that makes no sense is ignored.

import { byId, copyOnClick } from "./dom";
import type { Finder } from "./finder";
import * as link from "./link";
import type { Timeline } from "./timeline";

/** A value's whole numbers; none, if it has anything else. */
function numbers(name: string): number[] {
  const value = link.get(name) ?? "";
  return /^-?\d{1,16}(,-?\d{1,16})*$/.test(value) ? value.split(",").map(Number) : [];
}

export function attachBookmark(timeline: Timeline, finder: Finder): void {
  const restore = (): void => {
    restoreView(timeline);
    finder.restore(link.get("find") ?? "", restoreSelection(timeline));
  };
  restore();
  link.onChange(restore);
  timeline.onDraw.push(() => saveView(timeline));
  timeline.selection.onChange.push(() => saveSelection(timeline));
  timeline.onGrow.push(() => timeline.selection.area && saveSelection(timeline));
  copyOnClick(byId("copy-link"), link.href);
}

function saveView({ view, scroller, layout }: Timeline): void {
  link.set("view", view.showsAll ? undefined : [view.startNs, view.endNs].map(Math.round).join());
  link.set("scroll", scroller.scrollTop >= 1 ? scroller.scrollTop.toFixed(0) : undefined);
  link.set(
    "folded",
    layout.groups.flatMap((group, index) => (layout.folded.has(group) ? [index] : [])).join(),
  );
}

function saveSelection({ selection: { area, event } }: Timeline): void {
  link.set("event", event.shape && [event.shape.startNs, event.shape.endNs, event.shape.track].join());
  link.set("area", area && [area.startNs, area.endNs, ...(area.tracks ?? [])].join());
}

function overlaps({ source: { outline } }: Timeline, startNs: number, endNs: number): boolean {
  return startNs <= endNs && startNs <= outline.endNs && endNs >= outline.startNs;
}

function restoreView(timeline: Timeline): void {
  const { view, layout } = timeline;
  const [startNs = NaN, endNs = NaN] = numbers("view");
  if (startNs < endNs && overlaps(timeline, startNs, endNs)) view.showExactly(startNs, endNs);
  else view.fit();
  timeline.fold(numbers("folded").flatMap((index) => layout.groups[index] ?? []));
}

/** Returns the place of the event, which takes an answer from the source to select. */
function restoreSelection(timeline: Timeline): { startNs: number; track: number } | undefined {
  const { selection, layout, view, scroller } = timeline;
  const [startNs = NaN, endNs = NaN, track = NaN] = numbers("event");
  const [fromNs = NaN, toNs = NaN, first = NaN, last = NaN] = numbers("area");
  const [scrollTop = 0] = numbers("scroll");
  const hasEvent = startNs >= 0 && overlaps(timeline, startNs, endNs) && layout.placeOf(track) !== undefined;
  selection.select();
  if (hasEvent) {
    selection.selectAt(track, startNs, endNs);
    // The lanes scroll further with the drawer open, so it opens before its event arrives.
    byId("drawer").hidden = false;
  } else if (fromNs < toNs && overlaps(timeline, fromNs, toNs)) {
    const inOrder = (layout.placeOf(first)?.order ?? NaN) <= (layout.placeOf(last)?.order ?? NaN);
    selection.selectArea({
      startNs: view.within(fromNs),
      endNs: view.within(toNs),
      tracks: inOrder ? [first, last] : undefined,
    });
  }
  scroller.scrollTop = scrollTop;
  return hasEvent ? { startNs, track } : undefined;
}
