// A tab's life: it asks when first seen, and shows progress, then its answer or why there is none.

import { element } from "../dom";
import type { Paint } from "../theme";
import type { FlameName, Insights, Naming, Remarks, Scope, Stretch } from "./insights";
import { counted } from "./numbers";
import { button, prose } from "./parts";

/** What the tabs get from the page. */
export interface Context {
  insights: Insights;
  show(stretch: Stretch): void;
  find(text: string): void;
  /** The colours that the timeline gives this name. */
  paint: (look: FlameName["look"], naming: Naming) => Paint;
  /** For something small. A range's own colour is too soft for that, so it gets the vivid one of its hue. */
  accent: (look: FlameName["look"], naming: Naming) => string;
}

export interface View<Answer> {
  readonly body: HTMLElement;
  ask(scope: Scope): Promise<Answer>;
  /** Says whether there is anything to see. */
  show(answer: Answer): boolean;
  /** After a change of the theme or the link. */
  redraw?(): void;
}

export class Pane<Answer extends { remarks: Remarks } = { remarks: Remarks }> {
  readonly root = element("section", "p-pane");
  private readonly state = element("div", "p-state");
  private readonly remarks = element("div", "p-remarks");
  private asking: AbortController | undefined;
  /** The stretch that is shown or under way, as text. */
  private key: string | undefined;
  private isAnswered = false;

  /** `isSaid` tells the warnings that the page shows already. */
  constructor(
    readonly view: View<Answer>,
    private readonly waiting: string,
    private readonly isSaid: (warning: string) => boolean,
  ) {
    this.root.role = "tabpanel";
    this.state.role = "status";
    view.body.hidden = true;
    this.root.append(this.state, view.body, this.remarks);
  }

  load(stretch: Stretch | null, again = false): void {
    const key = JSON.stringify(stretch);
    if (key === this.key && !again) return;
    this.abandon();
    this.key = key;
    this.isAnswered = false;
    const { signal } = (this.asking = new AbortController());
    this.root.ariaBusy = "true";
    // What is there stays, dimmed, until the new answer has come.
    const clock = element("span", "p-clock");
    if (this.view.body.hidden) this.say("p-waiting", element("p", "", this.waiting), clock);
    const began = performance.now();
    const timer = setInterval(() => {
      clock.textContent = `${Math.round((performance.now() - began) / 1000)} s`;
    }, 1000);
    const settle = (show: () => void): void => {
      clearInterval(timer);
      if (signal.aborted) return;
      this.asking = undefined;
      this.root.ariaBusy = "false";
      show();
    };
    this.view
      .ask({ stretch, signal })
      .then((answer) => settle(() => this.show(answer)))
      .catch((error: unknown) => settle(() => this.fail(error, stretch)));
  }

  /** Whether it has the answer for this stretch. */
  shows(stretch: Stretch | null): boolean {
    return this.key === JSON.stringify(stretch) && this.isAnswered;
  }

  /** Gives up a question that is under way. */
  abandon(): void {
    if (!this.asking) return;
    this.asking.abort();
    this.asking = this.key = undefined;
  }

  /** The next `load` asks anew. */
  forget(): void {
    this.key = undefined;
  }

  private show(answer: Answer): void {
    const { ifEmpty, notes } = answer.remarks;
    this.isAnswered = true;
    this.state.hidden = true;
    this.view.body.hidden = false;
    if (!this.view.show(answer)) this.say("p-empty", element("p", "", ...prose(ifEmpty)));
    this.remarks.replaceChildren(...notes.map((note) => element("p", "p-note", ...prose(note))));
    const warnings = answer.remarks.warnings.filter((warning) => !this.isSaid(warning));
    if (warnings.length === 0) return;
    const lines = warnings.map((warning) => element("p", "", ...prose(sentence(warning))));
    const summary = element("summary", "", counted(warnings.length, "warnings"));
    const details = element("details", "p-warnings", summary, ...lines);
    details.toggleAttribute("open", warnings.length < 3);
    this.remarks.prepend(details);
  }

  private fail(error: unknown, stretch: Stretch | null): void {
    const cause = element(
      "p",
      "",
      ...prose(sentence(error instanceof Error ? error.message : String(error))),
    );
    const retry = button("p-button", () => this.load(stretch, true), "Try again");
    this.say("p-error", element("strong", "", "This cannot be shown"), cause, retry);
  }

  private say(kind: string, ...content: Node[]): void {
    this.state.className = `p-state ${kind}`;
    this.state.replaceChildren(element("i", "p-emblem"), ...content);
    this.state.hidden = false;
    this.view.body.hidden = true;
    this.remarks.replaceChildren();
  }
}

/** Only a plain word gets a capital: a warning may begin with a name. */
function sentence(text: string): string {
  return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}
