// The card that describes the shape under the pointer.

import { element } from "./dom";
import { formatBytes, formatCount, formatTime } from "./format";
import type { Details, Field, Shape } from "./source";
import { clamp } from "./viewport";

const POINTER_GAP = 16;
const EDGE_GAP = 8;
/** Longer texts would push the rest of the card off the screen. */
const MAX_CHARACTERS = 1200;

function cut(text: string): string {
  const rest = text.length - MAX_CHARACTERS;
  return rest > 0 ? `${text.slice(0, MAX_CHARACTERS)}… (${formatCount(rest)} more characters)` : text;
}

function formatField({ format, value }: Field): string {
  if (typeof value === "string") return cut(value);
  if (format === "bytes") return formatBytes(value);
  return format === "duration" ? formatTime(value) : formatCount(value);
}

function rowsOf(shape: Shape, { fields, separable }: Details): [string, string][] {
  const start: [string, string] = ["Start", formatTime(shape.startNs)];
  const length = formatTime(shape.endNs - shape.startNs);
  if (shape.events > 1) {
    return [
      start,
      ["Span", length],
      ["Total duration", formatTime(shape.busyNs)],
      ["Among them", cut(shape.name)],
      ["To see each", separable ? "Zoom in" : "Export a shorter stretch with --since and --until"],
    ];
  }
  const times: [string, string][] =
    shape.style === "mark" ? [["Time", start[1]]] : [["Duration", length], start];
  const listed = fields.filter((field) => field.format !== "signature");
  return [...times, ...listed.map((field): [string, string] => [field.label, formatField(field)])];
}

export function showTooltip(
  card: HTMLElement,
  shape: Shape,
  details: Details,
  colour: string,
  x: number,
  y: number,
): void {
  const swatch = element("span", "swatch");
  swatch.style.background = colour;
  const merged = shape.events > 1;
  const signatures = details.fields.filter((field) => field.format === "signature");
  const rows = rowsOf(shape, details);
  card.replaceChildren(
    element("div", "kind", swatch, merged ? "Merged" : details.kind),
    element("h2", "", merged ? `${formatCount(shape.events)} events` : cut(shape.name)),
    ...signatures.map((field) => element("p", "code", formatField(field))),
    element(
      "dl",
      "",
      ...rows.flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)]),
    ),
  );
  card.hidden = false;

  const beside = (pointer: number, size: number, limit: number): number => {
    const fitsAfter = pointer + POINTER_GAP + size <= limit - EDGE_GAP;
    const wanted = fitsAfter ? pointer + POINTER_GAP : pointer - POINTER_GAP - size;
    return Math.round(clamp(wanted, EDGE_GAP, limit - size - EDGE_GAP));
  };
  card.style.translate = `${beside(x, card.offsetWidth, innerWidth)}px ${beside(y, card.offsetHeight, innerHeight)}px`;
}
