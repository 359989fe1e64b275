// The switch that restricts the panel to the stretch on the screen.

import { element } from "../dom";
import * as link from "../link";
import type { Navigator } from "../navigator";
import type { Stretch } from "./insights";
import { formatStretch } from "./numbers";
import { button } from "./parts";

/** The view must rest this long before the panel asks again. */
const REST_MS = 300;

export class Follower {
  readonly root: HTMLElement;
  /** Null for the whole trace. */
  stretch: Stretch | null = null;
  private readonly toggle: HTMLElement;
  private readonly label = element("span", "p-summary");
  private timer: number | undefined;
  private isHeld = false;

  constructor(
    aside: HTMLElement,
    private readonly navigator: Navigator,
    private readonly onChange: () => void,
  ) {
    const flip = (): void => {
      link.set("scope", this.stretch ? undefined : "visible");
      this.update();
    };
    this.toggle = button("p-switch", flip, element("i", ""), "Visible stretch only");
    this.toggle.role = "switch";
    this.root = element("div", "p-scope", this.toggle, this.label);
    navigator.onMove(() => {
      clearTimeout(this.timer);
      if (this.stretch && !this.isHeld) this.timer = window.setTimeout(() => this.update(), REST_MS);
    });
    const release = ({ target }: Event): void => {
      if (!(target instanceof Node && aside.contains(target))) this.isHeld = false;
    };
    for (const event of ["pointerdown", "wheel"]) addEventListener(event, release, { capture: true });
    addEventListener("keydown", () => (this.isHeld = false), { capture: true });
    link.onChange(() => this.update());
    this.read();
  }

  /** Keeps the stretch until the user moves the view: a jump must not take away the card that led to it. */
  hold(): void {
    this.isHeld = true;
  }

  private read(): void {
    this.stretch = link.get("scope") === "visible" ? this.navigator.visible() : null;
    this.toggle.ariaChecked = String(this.stretch !== null);
    this.label.textContent = this.stretch ? formatStretch(this.stretch) : "Whole trace";
  }

  private update(): void {
    this.read();
    this.onChange();
  }
}
