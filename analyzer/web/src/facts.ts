// What the tooltip and the drawer say about a shape.

import { element } from "./dom";
import { formatBytes, formatCount, formatTime } from "./format";
import type { Details, Field, Shape, Style } from "./source";

export type Fact = [label: string, value: string];

export const STYLE_NAMES: Record<Style, string> = {
  kernel: "Kernel",
  copy: "Copy",
  range: "Range",
  mark: "Mark",
  call: "Call",
  wait: "Wait",
  failure: "Failed call",
  pause: "Pause",
};

export function kindOf(shape: Shape, details?: Details): string {
  return shape.events > 1 ? "Merged" : (details?.kind ?? STYLE_NAMES[shape.style]);
}

export function titleOf(shape: Shape): string {
  return shape.events > 1 ? `${formatCount(shape.events)} events` : shape.name;
}

/** The whole name, where the shape's is shortened. */
export function signatureOf(details?: Details): string | undefined {
  return details?.fields.find((field) => field.format === "signature")?.value.toString();
}

function formatField({ format, value }: Field): string {
  if (typeof value === "string") return value;
  if (format === "bytes") return formatBytes(value);
  return format === "duration" ? formatTime(value) : formatCount(value);
}

export function factsOf(shape: Shape, details?: Details): Fact[] {
  const start: Fact = ["Start", formatTime(shape.startNs)];
  const length = formatTime(shape.endNs - shape.startNs);
  if (shape.events > 1) {
    const facts: Fact[] = [
      start,
      ["Span", length],
      ["Total duration", formatTime(shape.busyNs)],
      ["Among them", shape.name],
    ];
    const advice = details?.separable
      ? "Zoom in"
      : "Open the trace with roctape view, or write a shorter stretch";
    return details ? [...facts, ["To see each", advice]] : facts;
  }
  const times: Fact[] = shape.style === "mark" ? [["Time", start[1]]] : [["Duration", length], start];
  const listed = details?.fields.filter((field) => field.format !== "signature") ?? [];
  return [...times, ...listed.map((field): Fact => [field.label, formatField(field)])];
}

export function factList(facts: Fact[]): HTMLElement {
  const row = ([label, value]: Fact): HTMLElement =>
    element("div", "", element("dt", "", label), element("dd", "", value));
  return element("dl", "fact-list", ...facts.map(row));
}

export function swatch(colour: string): HTMLElement {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}
