// Small pieces that the tabs share. Text enters them only as text nodes.

import { element } from "../dom";

const ICONS = {
  arrow: "M3 8h10M9 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  refresh: "M13 8a5 5 0 1 1-1.6-3.7L13 5.8M13 2.5v3.3H9.7",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.3 10.3l3.2 3.2",
  widen: "M2 8h12M5 5 2 8l3 3M11 5l3 3-3 3",
};

export function shape(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, String(typeof value === "number" ? Number(value.toFixed(2)) : value));
  }
  made.append(...children);
  return made;
}

export function icon(name: keyof typeof ICONS): SVGElement {
  const attributes = { class: "p-icon", viewBox: "0 0 16 16", "aria-hidden": "true" };
  return shape("svg", attributes, shape("path", { d: ICONS[name] }));
}

export function button(className: string, onClick: () => void, ...children: (Node | string)[]): HTMLElement {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

export function iconButton(name: keyof typeof ICONS, label: string, onClick: () => void): HTMLElement {
  const made = button("p-tool", onClick, icon(name));
  made.title = made.ariaLabel = label;
  return made;
}

export function searchBox(label: string, onInput: () => void): { box: HTMLElement; input: HTMLInputElement } {
  const input = document.createElement("input");
  input.type = "search";
  input.spellcheck = false;
  input.placeholder = input.ariaLabel = label;
  input.addEventListener("input", onInput);
  return { box: element("label", "p-search", icon("search"), input), input };
}

/** A bar that is filled to a fraction. */
export function bar(fraction: number, colour?: string): HTMLElement {
  const fill = element("i", "");
  fill.style.width = `${Math.min(100, 100 * fraction)}%`;
  fill.hidden = !(fraction > 0);
  if (colour) fill.style.background = colour;
  return element("span", "p-bar", fill);
}

export function swatch(colour: string): HTMLElement {
  const made = element("i", "p-swatch");
  made.style.background = colour;
  return made;
}

/** The reports' sentences quote code in backticks. */
export function prose(text: string): (Node | string)[] {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/** Pairs of a term and its value. */
export function facts(pairs: [string, string][]): HTMLElement {
  const pair = ([term, value]: [string, string]): HTMLElement =>
    element("div", "", element("dt", "", term), element("dd", "", value));
  return element("dl", "p-facts", ...pairs.map(pair));
}

export function onResize(target: Element, listener: () => void): void {
  // In the next frame, since a listener may change the size again.
  new ResizeObserver(() => requestAnimationFrame(listener)).observe(target);
}
