// What the page says about the trace as a whole, and about the stretch on the screen.

import { byId, element } from "./dom";
import { formatCount, formatRounded, formatTime } from "./format";
import type { Outline } from "./source";
import type { Timeline } from "./timeline";

/** A trace counts as live for this long after it last grew. */
const LIVE_MS = 15_000;

export function attachHeader(timeline: Timeline): void {
  const { source, view } = timeline;
  let shown = source.outline;
  let liveTimer: number | undefined;
  showOutline(shown);
  timeline.onGrow.push(() => {
    const grew = source.outline.events !== shown.events || source.outline.endNs !== shown.endNs;
    showOutline((shown = source.outline));
    if (!grew) return;
    byId("live").hidden = false;
    clearTimeout(liveTimer);
    liveTimer = window.setTimeout(() => (byId("live").hidden = true), LIVE_MS);
  });
  byId("warnings").addEventListener("click", () => {
    byId("warnings").ariaExpanded = String(!byId("notices").toggleAttribute("hidden"));
  });
  timeline.onDraw.push(() => {
    const { startNs, endNs } = view.visible();
    const time = (ns: number): string => formatTime(ns, view.pixelNs, endNs);
    const text = `${time(startNs)} to ${time(endNs)} (${formatRounded(endNs - startNs)})`;
    byId("window").textContent = byId("overview").ariaValueText = text;
  });
}

function showOutline({ title, simulated, warnings, startNs, endNs, events, groups }: Outline): void {
  document.title = `${title}${simulated ? " (simulated)" : ""} · roctape`;
  byId("title").textContent = byId("title").title = title;
  byId("simulated").hidden = !simulated;
  const fact = (value: string, label: string): HTMLElement =>
    element("div", "", element("dt", "", label), element("dd", "", value));
  byId("facts").replaceChildren(
    fact(formatRounded(endNs - startNs), "span"),
    fact(formatCount(events), events === 1 ? "event" : "events"),
    fact(formatCount(groups.length), groups.length === 1 ? "process" : "processes"),
  );
  byId("notices").replaceChildren(...warnings.map((warning) => element("li", "", warning)));
  byId("warnings").textContent =
    `${formatCount(warnings.length)} ${warnings.length === 1 ? "warning" : "warnings"}`;
  byId("warnings").hidden = warnings.length === 0;
  byId("status").textContent = "No calls, ranges, kernels or copies were recorded in this stretch of time.";
  byId("status").hidden = events > 0;
}
