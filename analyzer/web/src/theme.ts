// Light and dark, and the colour of each shape.

import * as link from "./link";
import { at } from "./search";
import type { Shape, Style } from "./source";

export interface Paint {
  fill: string;
  text: string;
}

/** OKLCH hues. Red is kept for failures, and amber for copies and waits. */
const HUES = [262, 178, 305, 228, 150, 342, 284, 203, 128];
const AMBER = 72;
const RED = 25;

/** Each hue comes in these lightnesses, which makes two names less likely to look the same. */
const SHADES = [-0.12, -0.08, -0.04, 0, 0.04, 0.08, 0.12];

interface Tint {
  hue: number;
  shade: number;
}

/** What decides a range's colour, so that "step 1" and "step 2" look alike. Kernels often differ only in digits. */
export function withoutDigits(name: string): string {
  return name.replace(/\d/g, "");
}

function tintOf(name: string): Tint {
  let hash = 0x811c9dc5;
  for (const character of name) {
    hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
  }
  return { hue: at(HUES, (hash >>> 16) % HUES.length), shade: at(SHADES, (hash >>> 4) % SHADES.length) };
}

type Variable =
  | "background"
  | "panel"
  | "band"
  | "gpu-band"
  | "line"
  | "grid"
  | "text"
  | "muted"
  | "accent"
  | "gpu"
  | "counter"
  | "pause"
  | "font";

/** A trace may have millions of names, and a screen only a few thousand. */
const MAX_PAINTS = 20_000;

export class Theme {
  private readonly variables = new Map<Variable, string>();
  private readonly paints = new Map<Style, Map<string, Paint>>();
  private readonly system = matchMedia("(prefers-color-scheme: dark)");
  private dark = false;

  /** Follows the system's setting, unless the link names a theme. */
  constructor(private readonly onChange: () => void) {
    this.apply();
    const update = (): void => {
      this.apply();
      onChange();
    };
    this.system.addEventListener("change", update);
    link.onChange(update);
  }

  toggle(): void {
    link.set("theme", this.dark ? "light" : "dark");
    this.apply();
    this.onChange();
  }

  /** A variable of style.css. */
  get(name: Variable): string {
    let value = this.variables.get(name);
    if (value === undefined)
      this.variables.set(
        name,
        (value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`)),
      );
    return value;
  }

  paint({ style, name }: Pick<Shape, "style" | "name">): Paint {
    let paints = this.paints.get(style);
    if (!paints || paints.size > MAX_PAINTS) this.paints.set(style, (paints = new Map<string, Paint>()));
    let paint = paints.get(name);
    if (!paint) paints.set(name, (paint = this.mix(style, name)));
    return paint;
  }

  /** GPU work is vivid, and what the host did is soft. */
  private mix(style: Style, name: string): Paint {
    switch (style) {
      case "kernel":
        return this.vivid(tintOf(name));
      case "copy":
        return { fill: `oklch(0.8 0.15 ${AMBER})`, text: `oklch(0.25 0.05 ${AMBER})` };
      case "failure":
      case "mark":
        return { fill: `oklch(0.6 0.2 ${RED})`, text: "#fff" };
      case "range":
        return this.soft(tintOf(withoutDigits(name)), 0.075);
      case "wait":
        return this.soft({ hue: AMBER, shade: 0 }, 0.05);
      case "call":
      case "pause":
        return { fill: this.dark ? "#4d5873" : "#b9c2d4", text: this.dark ? "#eef1f8" : "#1f2738" };
    }
  }

  private apply(): void {
    const chosen = link.get("theme");
    this.dark = chosen === "dark" || (chosen !== "light" && this.system.matches);
    document.documentElement.dataset.theme = this.dark ? "dark" : "light";
    this.variables.clear();
    this.paints.clear();
  }

  private vivid({ hue, shade }: Tint): Paint {
    return { fill: `oklch(${0.74 + shade} 0.125 ${hue})`, text: `oklch(0.2 0.04 ${hue})` };
  }

  private soft({ hue, shade }: Tint, chroma: number): Paint {
    const [fill, text] = this.dark ? [0.44, 0.97] : [0.87, 0.28];
    return { fill: `oklch(${fill + shade * 0.35} ${chroma} ${hue})`, text: `oklch(${text} 0.03 ${hue})` };
  }
}
