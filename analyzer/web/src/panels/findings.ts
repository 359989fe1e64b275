// The findings as cards. A click on one shows its costliest example in the timeline.

import { element } from "../dom";
import { formatTime } from "../format";
import type { Finding, Findings, Scope, Stretch } from "./insights";
import { counted, formatDuration, formatPercent } from "./numbers";
import type { Context, View } from "./pane";
import { bar, icon, prose } from "./parts";

/** From these shares of the time up, a finding is marked as grave or notable. */
const GRAVE_PERCENT = 20;
const NOTABLE_PERCENT = 5;
/** An example is shown with its own length on each side, and at least this. */
const MIN_MARGIN_NS = 25_000;

export class FindingsView implements View<Findings> {
  readonly body = element("div", "p-findings");
  /** The buttons that lead to examples, and when those end. */
  private readonly jumps = new Map<HTMLElement, number>();

  constructor(
    private readonly context: Context,
    private readonly onCount: (count: number) => void,
  ) {}

  ask(scope: Scope): Promise<Findings> {
    return this.context.insights.findings(scope);
  }

  show({ findings, extent, during }: Findings): boolean {
    const count = element("strong", "", counted(findings.length, "findings"));
    this.jumps.clear();
    const cards = findings.map((finding) => this.card(finding, during));
    this.body.replaceChildren(element("p", "p-lead", count, extent), ...cards);
    this.onCount(findings.length);
    return findings.length > 0;
  }

  /** Takes away the way to the examples that `--keep` has let go. */
  letGo(beforeNs: number): void {
    for (const [jump, endNs] of this.jumps) {
      if (endNs < beforeNs)
        jump.replaceWith(element("p", "p-note", "Its example is no longer in the trace."));
    }
  }

  private card(finding: Finding, during: Stretch | null): HTMLElement {
    const { title, stakeNs, percent, evidence, advice, example, range } = finding;
    const stake = element("div", "p-stake");
    if (stakeNs === null || percent === null) {
      stake.append(element("span", "", "Time at stake unknown"));
    } else {
      const share = element("span", "", `at stake · ${formatPercent(percent)}`);
      stake.append(element("b", "", formatDuration(stakeNs)), share, bar(percent / 100));
    }
    const card = element(
      "article",
      `p-card ${severity(finding)}`,
      element("h3", "", title),
      stake,
      element("p", "p-evidence", ...prose(evidence)),
      element("p", "p-advice", element("b", "", "Try"), ...prose(advice)),
    );
    const stretch = example ? around(example) : during;
    if (!stretch) return card;
    const what = example ? `Show the example at ${formatTime(example.startNs, 1000)}` : "Show the loop";
    const place = element("span", "p-place", range?.split(" > ").slice(-2).join(" › ") ?? "");
    place.title = range ?? "";
    const jump = element("button", "p-jump", what, icon("arrow"), place);
    this.jumps.set(jump, (example ?? stretch).endNs);
    card.append(jump);
    card.addEventListener("click", () => {
      if (!card.contains(jump)) return;
      // Dragging over its text is for copying.
      const selection = getSelection();
      if (selection && !selection.isCollapsed && card.contains(selection.anchorNode)) return;
      for (const other of this.body.children) other.ariaCurrent = other === card ? "true" : null;
      this.context.show(stretch);
    });
    return card;
  }
}

function severity({ id, percent }: Finding): string {
  if (id === "failed-call" || (percent ?? 0) >= GRAVE_PERCENT) return "p-grave";
  return (percent ?? 0) >= NOTABLE_PERCENT ? "p-notable" : "p-minor";
}

function around({ startNs, endNs }: Stretch): Stretch {
  const marginNs = Math.max(MIN_MARGIN_NS, endNs - startNs);
  return { startNs: startNs - marginNs, endNs: endNs + marginNs };
}
