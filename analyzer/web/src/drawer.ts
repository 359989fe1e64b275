// The drawer below the timeline, which describes the selection.

import { describeEvent } from "./details";
import { button, byId, element } from "./dom";
import { kindOf, swatch, titleOf } from "./facts";
import { formatCount, formatTime } from "./format";
import { Channel } from "./requests";
import type { Region } from "./selection";
import { attachSplitter } from "./splitter";
import { StatisticsTable } from "./statistics";
import type { Timeline } from "./timeline";

export class Drawer {
  private readonly pane = byId("drawer");
  private readonly channel = new Channel();
  private readonly table: StatisticsTable;
  private counted: Region | undefined;

  constructor(
    private readonly timeline: Timeline,
    find: (text: string) => void,
  ) {
    const { selection, theme } = timeline;
    this.table = new StatisticsTable(theme, find);
    attachSplitter(byId("drawer-splitter"), this.pane);
    byId("drawer-close").addEventListener("click", () => selection.select());
    selection.onChange.push(() => this.show());
    // A trace may grow faster than it can be counted, and no answer would ever be the newest.
    timeline.onGrow.push(() => selection.area && !this.channel.busy && this.count(selection.area));
  }

  /** Hides or shows it, and keeps the selection. */
  toggle(): void {
    this.pane.hidden = !this.pane.hidden || !this.timeline.selection.stretch;
  }

  private show(): void {
    const { timeline, pane } = this;
    const { area, event } = timeline.selection;
    const hadFocus = pane.contains(document.activeElement);
    pane.hidden = !timeline.selection.stretch;
    if (!area) this.channel.cancel();
    if (event.shape) {
      const { shape, details } = event;
      this.name(timeline.theme.paint(shape).fill, kindOf(shape, details), titleOf(shape));
      byId("drawer-body").replaceChildren(...describeEvent(timeline, shape, details));
    } else if (area && area !== this.counted) {
      this.name(timeline.theme.get("gpu"), "Selection", formatTime(area.endNs - area.startNs));
      byId("drawer-body").replaceChildren(element("p", "waiting", "Counting the events…"));
      this.count(area);
    }
    this.counted = area;
    // The focused button may be gone, and the keys should go on working.
    if (hadFocus && (pane.hidden || !pane.contains(document.activeElement))) timeline.scroller.focus();
  }

  private name(colour: string, kind: string, title: string): void {
    byId("drawer-title").replaceChildren(
      element("span", "kind", swatch(colour), kind),
      " ",
      element("b", "", title),
    );
  }

  private count({ startNs, endNs, tracks }: Region): void {
    const { source, layout } = this.timeline;
    const places = layout.placesOf(tracks);
    const lanes = new Set(places.map((place) => place.lane)).size;
    const scope = tracks ? `${formatCount(lanes)} ${lanes === 1 ? "lane" : "lanes"}` : "all lanes";
    const widen = button("link", "Use all lanes", () =>
      this.timeline.selection.selectArea({ startNs, endNs }),
    );
    const note = element(
      "span",
      "note",
      `${formatTime(startNs)} to ${formatTime(endNs)}, in ${scope}. `,
      tracks ? widen : "",
    );
    this.channel.ask(
      (signal) => source.statistics({ tracks: places.map((place) => place.track), startNs, endNs }, signal),
      (rows) => byId("drawer-body").replaceChildren(this.table.show(rows, note)),
    );
  }
}
