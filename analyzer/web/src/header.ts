// What the page says about the trace as a whole, and about the stretch on the screen.

import { byId, element } from "./dom";
import { formatCount, formatRounded, formatTime } from "./format";
import type { Outline } from "./source";
import type { Timeline } from "./timeline";

const LIVE = "The trace is still growing. A view of its end follows it.";

export function attachHeader(timeline: Timeline): void {
  const { source, view } = timeline;
  showOutline(source.outline);
  timeline.onGrow.push(() => showOutline(source.outline));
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

function showOutline({ title, simulated, running, warnings, startNs, endNs, events, groups }: Outline): void {
  document.title = `${title}${simulated ? " (simulated)" : ""} · roctape`;
  byId("title").textContent = byId("title").title = title;
  byId("simulated").hidden = !simulated;
  byId("live").hidden = running.length === 0;
  byId("live").title = [LIVE, ...running].join("\n• ");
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
