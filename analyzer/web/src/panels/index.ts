// The panel beside the timeline: its tabs, and what ties them to the page.

import { element } from "../dom";
import * as link from "../link";
import type { Navigator } from "../navigator";
import { at } from "../search";
import type { Source } from "../source";
import { withoutDigits } from "../theme";
import { FindingsView } from "./findings";
import { FlamesView } from "./flames";
import { Follower } from "./follower";
import type { Insights } from "./insights";
import { type Context, Pane } from "./pane";
import { button, iconButton, onResize } from "./parts";
import { TableView } from "./table";
import { hideTip } from "./tip";

/** The panel's width when widened. */
const WIDE = "64vw";

export function mountPanels(
  aside: HTMLElement,
  insights: Insights,
  navigator: Navigator,
  source: Source,
): void {
  const follower = insights.takesStretch ? new Follower(aside, navigator, () => update()) : undefined;
  const context: Context = {
    insights,
    show({ startNs, endNs }) {
      follower?.hold();
      navigator.show(startNs, endNs);
    },
    find(text) {
      follower?.hold();
      navigator.find(text);
    },
    paint: (look, { name, label = name, caption = label }) =>
      navigator.paint(look === "other" ? "call" : look, caption),
    accent: (look, { name, label = name, caption = label }) =>
      navigator.paint(
        look === "other" ? "call" : "kernel",
        look === "range" ? withoutDigits(caption) : caption,
      ).fill,
  };

  const badge = element("span", "p-badge");
  const findings = new FindingsView(context, (count) => {
    badge.textContent = count ? String(count) : "";
    badge.hidden = false;
  });
  source.onChange?.(() => findings.letGo(source.outline.startNs));
  const caption = `${source.outline.title}${source.outline.simulated ? " (simulated)" : ""}`;
  const flames = new FlamesView(context, caption, () => flamePane.load(follower?.stretch ?? null, true));
  const isSaid = (warning: string): boolean =>
    [...source.outline.warnings, ...source.outline.running].includes(warning);
  const flamePane = new Pane(flames, "Building the flame graph…", isSaid);
  flamePane.root.prepend(flames.chooser);
  const tab = (title: string, pane: Pane): { id: string; pane: Pane; handle: HTMLElement } => {
    const id = title.toLowerCase();
    const handle = button("p-tab", () => choose(id), title);
    handle.role = "tab";
    pane.root.ariaLabel = title;
    return { id, pane, handle };
  };
  const tabs = [
    tab("Findings", new Pane(findings, "Looking for problems…", isSaid)),
    tab("Kernels", new Pane(new TableView(context, "kernels"), "Adding up the kernels…", isSaid)),
    tab("Ranges", new Pane(new TableView(context, "ranges"), "Adding up the ranges…", isSaid)),
    tab("Flame", flamePane),
  ];
  const first = at(tabs, 0);
  first.handle.append(badge);
  const current = (): typeof first => tabs.find(({ id }) => id === link.get("tab")) ?? first;

  function choose(id: string): void {
    link.set("tab", id === first.id ? undefined : id);
    hideTip();
    update();
  }

  function update(): void {
    for (const { pane, handle } of tabs) {
      const isChosen = pane === current().pane;
      pane.root.hidden = !isChosen;
      handle.ariaSelected = String(isChosen);
      handle.tabIndex = isChosen ? 0 : -1;
      // A folded panel asks nothing, and nobody waits for a stretch that has gone by.
      if (isChosen && !aside.hidden) pane.load(follower?.stretch ?? null);
      else if (follower?.stretch) pane.abandon();
    }
    // Findings are worked out only while their tab is open, and another stretch's count would mislead.
    badge.hidden = !first.pane.shows(follower?.stretch ?? null);
  }

  const list = element("div", "p-tabs", ...tabs.map(({ handle }) => handle));
  list.role = "tablist";
  list.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
    if (step === undefined) return;
    event.stopPropagation();
    const next = at(tabs, (tabs.indexOf(current()) + step) % tabs.length);
    choose(next.id);
    next.handle.focus();
  });
  const refresh = refresher(source, () => {
    for (const { pane } of tabs) pane.forget();
    update();
  });
  const top = element("div", "p-top", list, refresh, widener(aside));
  const parts = [top, ...(follower ? [follower.root] : []), ...tabs.map(({ pane }) => pane.root)];
  aside.append(element("div", "p-root", ...parts));

  const redraw = (): void => tabs.forEach(({ pane }) => pane.view.redraw?.());
  new MutationObserver(redraw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  link.onChange(() => {
    update();
    redraw();
  });
  onResize(aside, update);
  update();
}

/** A button that appears once the trace has grown. Numbers do not change under the reader's eyes. */
function refresher(source: Source, reload: () => void): HTMLElement {
  let { events } = source.outline;
  const refresh = iconButton("refresh", "The trace has grown: work it out again", () => {
    ({ events } = source.outline);
    refresh.hidden = true;
    reload();
  });
  refresh.classList.add("p-refresh");
  refresh.hidden = true;
  source.onChange?.(() => (refresh.hidden = source.outline.events === events));
  return refresh;
}

function widener(aside: HTMLElement): HTMLElement {
  let before = "";
  return iconButton("widen", "Wider or narrower", () => {
    const now = aside.style.getPropertyValue("--size");
    aside.style.setProperty("--size", now === WIDE ? before : WIDE);
    before = now;
  });
}
