// The card that describes what is under the pointer.

import { byId, element } from "./dom";
import { type Fact, factList, factsOf, kindOf, signatureOf, swatch, titleOf } from "./facts";
import { formatCount, formatReading, formatTime } from "./format";
import type { Hit, Point, Scene } from "./scene";
import type { Details } from "./source";
import { clamp } from "./viewport";

const POINTER_GAP = 16;
const EDGE_GAP = 8;
/** Longer texts would push the rest of the card off the screen. The drawer has them whole. */
const MAX_CHARACTERS = 400;

interface Card {
  colour: string;
  kind: string;
  title: string;
  signature?: string;
  facts: Fact[];
}

function cut(text: string): string {
  const rest = text.length - MAX_CHARACTERS;
  return rest > 0 ? `${text.slice(0, MAX_CHARACTERS)}… (${formatCount(rest)} more characters)` : text;
}

function cardOf({ theme }: Scene, { shape, reading, losses }: Hit, details?: Details): Card | undefined {
  if (shape) {
    const [kind, title, signature] = [kindOf(shape, details), titleOf(shape), signatureOf(details)];
    return { colour: theme.paint(shape).fill, kind, title, signature, facts: factsOf(shape, details) };
  }
  if (reading) {
    const { counter, sample } = reading;
    const value = (number: number): string => formatReading(number, counter.unit);
    const facts: Fact[] = [["Since", formatTime(sample.timeNs)]];
    if (sample.min < sample.max)
      facts.push(["Lowest here", value(sample.min)], ["Highest here", value(sample.max)]);
    return { colour: theme.get("counter"), kind: counter.name, title: value(sample.last), facts };
  }
  if (!losses) return undefined;
  const events = losses.reduce((sum, loss) => sum + loss.events, 0);
  return {
    colour: theme.get("accent"),
    kind: "Loss",
    title: `${formatCount(events)} ${events === 1 ? "event was" : "events were"} lost`,
    facts: [
      ["Shortly before", formatTime(losses.reduce((latest, loss) => Math.max(latest, loss.timeNs), 0))],
      ["Cause", [...new Set(losses.map((loss) => loss.cause))].join("\n")],
    ],
  };
}

export function showTooltip(scene: Scene, hit?: Hit, details?: Details, pointer?: Point): void {
  const tooltip = byId("tooltip");
  const card = hit && cardOf(scene, hit, details);
  tooltip.hidden = !card;
  if (!card || !pointer) return;
  tooltip.replaceChildren(
    element("div", "kind", swatch(card.colour), card.kind),
    element("h2", "", cut(card.title)),
    ...(card.signature ? [element("p", "code", cut(card.signature))] : []),
    factList(card.facts.map(([label, value]) => [label, cut(value)])),
  );

  const beside = (position: number, size: number, limit: number): number => {
    const fitsAfter = position + POINTER_GAP + size <= limit - EDGE_GAP;
    const wanted = fitsAfter ? position + POINTER_GAP : position - POINTER_GAP - size;
    return Math.round(clamp(wanted, EDGE_GAP, limit - size - EDGE_GAP));
  };
  const { left, top } = byId("plot").getBoundingClientRect();
  const x = beside(left + pointer.x, tooltip.offsetWidth, innerWidth);
  tooltip.style.translate = `${x}px ${beside(top + pointer.y, tooltip.offsetHeight, innerHeight)}px`;
}
