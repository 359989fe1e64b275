// Light and dark, and the colour of each shape.

import { at } from "./search";
import type { Shape } from "./source";

export interface Paint {
  fill: string;
  text: string;
}

/** OKLCH hues. Red is kept for failures, and amber for copies and waits. */
const HUES = [262, 178, 305, 228, 150, 342, 284, 203, 128];
const AMBER = 72;
const RED = 25;

/** Each hue comes in these lightnesses, which makes two names less likely to look the same. */
const SHADES = [-0.05, 0, 0.05];

interface Tint {
  hue: number;
  shade: number;
}

/** Digits are skipped, so that "step 1" and "step 2" look alike. */
function tintOf(name: string): Tint {
  let hash = 0x811c9dc5;
  for (const character of name.slice(0, 200).replace(/\d/g, "")) {
    hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
  }
  return { hue: at(HUES, (hash >>> 16) % HUES.length), shade: at(SHADES, (hash >>> 4) % SHADES.length) };
}

export class Theme {
  private readonly variables = getComputedStyle(document.documentElement);
  private readonly tints = new Map<string, Tint>();
  private dark = false;

  /** Follows the system's setting until the user chooses. */
  constructor(private readonly onChange: () => void) {
    const system = matchMedia("(prefers-color-scheme: dark)");
    this.apply(system.matches);
    system.addEventListener("change", () => {
      if (system.matches !== this.dark) this.toggle();
    });
  }

  toggle(): void {
    this.apply(!this.dark);
    this.onChange();
  }

  /** A variable of style.css. */
  get(
    name:
      "background" | "band" | "gpu-band" | "line" | "grid" | "text" | "muted" | "accent" | "pause" | "font",
  ): string {
    return this.variables.getPropertyValue(`--${name}`);
  }

  /** GPU work is vivid, and what the host did is soft. */
  paint({ style, name }: Shape): Paint {
    switch (style) {
      case "kernel":
        return this.vivid(this.tint(name));
      case "copy":
        return { fill: `oklch(0.8 0.15 ${AMBER})`, text: `oklch(0.25 0.05 ${AMBER})` };
      case "failure":
      case "mark":
        return { fill: `oklch(0.6 0.2 ${RED})`, text: "#fff" };
      case "range":
        return this.soft(this.tint(name), 0.075);
      case "wait":
        return this.soft({ hue: AMBER, shade: 0 }, 0.05);
      case "call":
      case "pause":
        return { fill: this.dark ? "#4d5873" : "#b9c2d4", text: this.dark ? "#eef1f8" : "#1f2738" };
    }
  }

  private apply(dark: boolean): void {
    this.dark = dark;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
  }

  private tint(name: string): Tint {
    let tint = this.tints.get(name);
    if (!tint) this.tints.set(name, (tint = tintOf(name)));
    return tint;
  }

  private vivid({ hue, shade }: Tint): Paint {
    return { fill: `oklch(${0.74 + shade} 0.125 ${hue})`, text: `oklch(0.2 0.04 ${hue})` };
  }

  private soft({ hue, shade }: Tint, chroma: number): Paint {
    const [fill, text] = this.dark ? [0.44, 0.97] : [0.87, 0.28];
    return { fill: `oklch(${fill + shade * 0.7} ${chroma} ${hue})`, text: `oklch(${text} 0.03 ${hue})` };
  }
}
