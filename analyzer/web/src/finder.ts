// The search box: steps through the events whose names contain its text.

import { byId } from "./dom";
import { formatCount } from "./format";
import * as link from "./link";
import { Channel, setWorking } from "./requests";
import { sameShape } from "./scene";
import type { Found, Search, Shape } from "./source";
import type { Timeline } from "./timeline";

const TYPING_PAUSE_MS = 150;
const LAST_TRACK = 2 ** 31 - 1;

export class Finder {
  private readonly input = byId("search") as HTMLInputElement;
  private readonly channel = new Channel();
  private text = "";
  private found: Found | undefined;
  /** Whether each name matches. The source also knows kernels' full names, and what it finds is added. */
  private verdicts = new Map<string, boolean>();
  /** Steps that were asked for while an answer was on its way; true is backward. */
  private queued: boolean[] = [];
  private typing: number | undefined;

  constructor(private readonly timeline: Timeline) {
    const { input } = this;
    input.addEventListener("input", () => {
      this.setText(input.value);
      if (!this.text) return;
      setWorking(this, true);
      this.typing = window.setTimeout(() => this.step(false), TYPING_PAUSE_MS);
    });
    input.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Enter" && !(event.repeat && this.channel.busy)) this.step(event.shiftKey);
      if (event.key !== "Escape") return;
      // The box would clear itself. Leaving it keeps the matches lit while the keys move the view.
      event.preventDefault();
      timeline.scroller.focus();
    });
    byId("previous").addEventListener("click", () => this.step(true));
    byId("next").addEventListener("click", () => this.step(false));
    timeline.selection.onChange.push(() => this.report());
    timeline.onGrow.push(() => this.channel.busy || this.count());
  }

  focus(): void {
    this.input.focus();
    this.input.select();
  }

  find(text: string): void {
    if (text !== this.text) this.setText(text);
    this.step(false);
  }

  /** Searches, and leaves the view and the selection as they are. */
  restore(text: string, selectedAt?: Search["from"]): void {
    this.setText(text);
    this.count(selectedAt);
  }

  step(backward: boolean): void {
    this.stopTyping();
    if (!this.text) return;
    if (this.channel.busy) return void this.queued.push(backward);
    const { selection, view } = this.timeline;
    const { shape } = selection.event;
    // A new text looks at the selected event first, so that typing on does not run away from it.
    const from =
      shape && this.found
        ? { startNs: shape.startNs, track: shape.track }
        : this.before(shape ?? { startNs: view.visible().startNs, track: 0 });
    this.ask(from, backward, (match) => this.timeline.goTo(match));
  }

  private count(from: Search["from"] | undefined = this.timeline.selection.event.shape): void {
    if (this.text) this.ask(this.before(from ?? { startNs: 0, track: 0 }), false);
  }

  /** The place just before one. Before the first comes the end, as the search wraps around. */
  private before({ startNs, track }: Search["from"]): Search["from"] {
    const { outline } = this.timeline.source;
    if (track > 0) return { startNs, track: track - 1 };
    return { startNs: startNs > outline.startNs ? startNs - 1 : outline.endNs, track: LAST_TRACK };
  }

  private ask(from: Search["from"], backward: boolean, then?: (match: Shape) => void): void {
    const { text, timeline } = this;
    byId("finder").ariaBusy = "true";
    this.channel.ask(
      (signal) =>
        timeline.source
          .search({ text, from, backward }, signal)
          .finally(() => (byId("finder").ariaBusy = "false")),
      (found) => {
        this.found = found;
        if (found.shape) {
          if (found.shape.events === 1) this.verdicts.set(found.shape.name, true);
          then?.(found.shape);
        }
        this.report();
        timeline.refresh();
        this.channel.cancel();
        const next = this.queued.shift();
        if (next !== undefined) this.step(next);
      },
    );
  }

  private setText(text: string): void {
    this.stopTyping();
    this.channel.cancel();
    if (this.input.value !== text) this.input.value = text;
    [this.text, this.found, this.queued, this.verdicts] = [text, undefined, [], new Map<string, boolean>()];
    const wanted = text.toLowerCase();
    const matches = (name: string): boolean => {
      let verdict = this.verdicts.get(name);
      if (verdict === undefined) this.verdicts.set(name, (verdict = name.toLowerCase().includes(wanted)));
      return verdict;
    };
    this.timeline.matches = text ? matches : undefined;
    link.set("find", text);
    this.report();
    this.timeline.refresh();
  }

  private stopTyping(): void {
    clearTimeout(this.typing);
    setWorking(this, false);
  }

  private report(): void {
    const { text, found } = this;
    byId("finder").classList.toggle("filled", text !== "");
    byId("matches").textContent = !text ? "" : found ? this.summary(found) : "Searching…";
    byId("uncounted").hidden = !found?.lacksMerged;
    for (const id of ["previous", "next"])
      byId(id).toggleAttribute("disabled", !text || found?.matches === 0);
  }

  private summary({ shape, position, matches }: Found): string {
    if (!shape) return "No matches";
    if (sameShape(shape, this.timeline.selection.event.shape))
      return `${formatCount(position)} of ${formatCount(matches)}`;
    return `${formatCount(matches)} ${matches === 1 ? "match" : "matches"}`;
  }
}
