// What the page says about the trace as a whole.

import { byId, element } from "./dom";
import { formatCount, formatRounded } from "./format";
import type { Outline } from "./source";

export function showHeader({ title, simulated, warnings, startNs, endNs, events, groups }: Outline): void {
  document.title = `${title}${simulated ? " (simulated)" : ""} · roctape`;
  byId("title").textContent = byId("title").title = title;
  byId("simulated").hidden = !simulated;
  const fact = (value: string, label: string): HTMLElement =>
    element("div", "", element("dt", "", label), element("dd", "", value));
  byId("facts").append(
    fact(formatRounded(endNs - startNs), "span"),
    fact(formatCount(events), events === 1 ? "event" : "events"),
    fact(formatCount(groups.length), groups.length === 1 ? "process" : "processes"),
  );
  for (const warning of warnings) byId("notices").append(element("li", "", warning));
  byId("status").textContent = "No calls, ranges, kernels or copies were recorded in this stretch of time.";
  byId("status").hidden = events > 0;
}
