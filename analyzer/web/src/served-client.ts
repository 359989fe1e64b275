// Asks the server of `roctape view`. The questions are `Ask` in analyzer/src/timeline/explorer/question.rs.

import { at } from "./search";
import type { Shape, Style, Track } from "./source";

const CONFLICT = 409;
const NUMBERS_PER_SHAPE = 6;

/** The question had the numbers of an outline that is out of date. */
export class Stale extends Error {}

export async function ask<Reply>(question: object, signal: AbortSignal | null = null): Promise<Reply> {
  let response: Response;
  try {
    // Under the page's own policy a browser may send the origin as "null", which the server refuses.
    const referrerPolicy = "same-origin";
    response = await fetch("ask", { method: "POST", body: JSON.stringify(question), referrerPolicy, signal });
  } catch (cause) {
    throw signal?.aborted
      ? cause
      : new Error("`roctape view` does not answer. Is it still running?", { cause });
  }
  if (response.ok) return (await response.json()) as Reply;
  throw new (response.status === CONFLICT ? Stale : Error)(await response.text());
}

export interface Packed {
  names: [string, Style][];
  /** For each shape: id, start, extent, events, busy time, and a position in `names`. */
  tracks: [Track, number[]][];
}

export function unpack({ names, tracks }: Packed): [Track, Shape[]][] {
  return tracks.map(([track, numbers]) => {
    const shapes: Shape[] = [];
    for (let first = 0; first < numbers.length; first += NUMBERS_PER_SHAPE) {
      const number = (offset: number): number => at(numbers, first + offset);
      const [name, style] = at(names, number(5));
      const [id, startNs, events, busyNs] = [number(0), number(1), number(3), number(4)];
      shapes.push({ track, id, startNs, endNs: startNs + number(2), name, style, events, busyNs });
    }
    return [track, shapes];
  });
}
