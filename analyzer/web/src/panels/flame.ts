// A flame graph of any tree, in time or in samples: zoom, breadcrumb, search and export.

import { element } from "../dom";
import { formatCount } from "../format";
import { type Drawing, drawFlame, flameFile } from "./flame-picture";
import { type Box, counterpart, type Frame, matchedValue, pathTo } from "./flame-tree";
import type { FlameKind } from "./insights";
import { counted, formatDuration, formatPercent } from "./numbers";
import type { Context } from "./pane";
import { bar, button, facts, iconButton, onResize, searchBox, swatch } from "./parts";
import { attachTip, hideTip, indexAt, naming } from "./tip";

const MAX_LISTED = 100;

export class FlameGraph {
  readonly root = element("div", "p-flame");
  private readonly search = searchBox("Highlight", () => this.draw());
  private readonly matched = element("span", "p-summary");
  private readonly crumbs = element("nav", "p-crumbs");
  private readonly picture = element("div", "p-picture");
  /** The frames one level in, for names that the picture has no room for, and for the keyboard. */
  private readonly list = element("div", "p-list");
  private shown: { kind: FlameKind; top: Frame; focus: Frame; caption: string } | undefined;
  private boxes: Box[] = [];

  constructor(private readonly colours: Pick<Context, "paint" | "accent">) {
    const save = iconButton("download", "Save as SVG", () => this.save());
    const scroller = element("div", "p-flame-scroller", this.picture, this.list);
    this.root.append(element("div", "p-tools", this.search.box, this.matched, save), this.crumbs, scroller);
    this.crumbs.ariaLabel = "Zoomed to";
    this.picture.addEventListener("click", ({ target }) => {
      const box = this.boxes[indexAt(target)];
      // The top row leads back out.
      if (box) this.zoom(box.row === 0 ? (box.frame.parent ?? box.frame) : box.frame);
    });
    attachTip(this.picture, (target) => this.describe(this.boxes[indexAt(target)]?.frame));
    attachTip(this.list, (target) => this.describe(this.shown?.focus.children[indexAt(target)]));
    onResize(this.root, () => this.draw());
  }

  /** The zoom stays, as far as the new tree has its path. `caption` says in a saved file what it is of. */
  show(kind: FlameKind, top: Frame, caption: string): void {
    const focus = this.shown?.kind.id === kind.id ? counterpart(this.shown.focus, top) : top;
    this.shown = { kind, top, focus, caption };
    this.draw();
  }

  draw(): void {
    const width = this.picture.clientWidth;
    if (!this.shown || width === 0) return;
    const { focus } = this.shown;
    const drawing = this.drawing(focus);
    const { svg, boxes } = drawFlame(drawing, width);
    this.boxes = boxes;
    this.picture.replaceChildren(svg);
    this.matched.textContent = drawing.matches ? this.amount(matchedValue(focus, drawing.matches)) : "";

    const crumb = (frame: Frame): HTMLElement =>
      button("", () => this.zoom(frame), frame.label ?? frame.name);
    this.crumbs.replaceChildren(...pathTo(focus).map(crumb));
    this.crumbs.scrollLeft = this.crumbs.scrollWidth;

    const items = focus.children.slice(0, MAX_LISTED).map((frame, index) => this.item(frame, index, drawing));
    const more = focus.children.length - items.length;
    this.list.replaceChildren(...items);
    if (items.length > 0) this.list.prepend(element("h3", "", "One level in"));
    if (more > 0) this.list.append(element("p", "p-cap", `and ${formatCount(more)} more`));
  }

  private zoom(frame: Frame): void {
    if (this.shown) this.shown.focus = frame;
    const hadFocus = this.root.querySelector(":is(.p-list, .p-crumbs) :focus-visible");
    hideTip();
    this.draw();
    if (hadFocus) this.crumbs.querySelector<HTMLElement>(":last-child")?.focus();
  }

  private drawing(focus: Frame): Drawing {
    const text = this.search.input.value.trim().toLowerCase();
    const has = (name = ""): boolean => name.toLowerCase().includes(text);
    return {
      focus,
      paint: (frame) => this.colours.paint(frame.look, frame),
      amount: ({ value }) => this.amount(value),
      matches: text
        ? ({ parent, name, label }) => parent !== undefined && (has(name) || has(label))
        : undefined,
    };
  }

  private item(frame: Frame, index: number, { focus, matches }: Drawing): HTMLElement {
    const label = frame.label ?? frame.name;
    const fill = this.colours.accent(frame.look, frame);
    const name = element("span", "p-name", swatch(fill), element("span", "", label));
    const amount = element("span", "p-amount", this.amount(frame.value));
    const item = button("p-item", () => this.zoom(frame), name, amount, bar(frame.value / focus.value, fill));
    item.classList.toggle("p-dim", matches !== undefined && matchedValue(frame, matches) === 0);
    item.dataset.index = String(index);
    return item;
  }

  private value(value: number): string {
    const unit = this.shown?.kind.unit ?? "ns";
    return unit === "ns" ? formatDuration(value) : counted(value, unit);
  }

  private amount(value: number): string {
    return `${this.value(value)} · ${formatPercent((100 * value) / (this.shown?.top.value ?? value))}`;
  }

  private describe(frame: Frame | undefined): Node[] | undefined {
    if (!frame || !this.shown) return undefined;
    const { kind, top } = this.shown;
    const share = (whole: Frame): string => formatPercent((100 * frame.value) / whole.value);
    const own = frame.children.reduce((rest, child) => rest - child.value, frame.value);
    const pairs: [string, string][] = [
      ["Total", this.value(frame.value)],
      ["Of all", share(top)],
    ];
    if (frame.parent?.parent) pairs.push(["Of parent", share(frame.parent)]);
    if (own > 0 && frame.children.length > 0) pairs.push(["Self", this.value(own)]);
    if (kind.events)
      pairs.push([kind.events.replace(/^./, (it) => it.toUpperCase()), formatCount(frame.events)]);
    return [...naming(frame), facts(pairs)];
  }

  private save(): void {
    if (!this.shown) return;
    const { kind, focus, caption } = this.shown;
    const path = pathTo(focus).map((frame) => frame.label ?? frame.name);
    const subtitle = [caption, path.slice(1).join(" › ")].filter(Boolean).join(" · ");
    const anchor = document.createElement("a");
    anchor.href = URL.createObjectURL(flameFile(this.drawing(focus), kind.title, subtitle));
    anchor.download = `flame-${kind.id}.svg`;
    anchor.click();
    // The browser may read it after the click has returned.
    setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
  }
}
