// Search and statistics over the shapes of an offline page.

import type { Shapes } from "./embedded-shapes";
import { at, firstWhere } from "./search";
import type { Area, Found, Search, Statistic, Style } from "./source";

/** Remembers the matches of the last text, so that next and previous cost little. */
export class Finder {
  private text: string | null = null;
  /** Ids, by start and then track. */
  private matches: number[] = [];

  constructor(private readonly shapes: Shapes) {}

  find({ text, from, backward }: Search): Found {
    if (text !== this.text) this.matches = text === "" ? [] : this.match(text.toLowerCase());
    this.text = text;
    const count = this.matches.length;
    if (count === 0) return { shape: null, position: 0, matches: 0 };
    const firstPast = (limit: number): number =>
      firstWhere(0, count, (index) => {
        const { startNs, track } = this.shapes.get(at(this.matches, index));
        return startNs === from.startNs ? track > limit : startNs > from.startNs;
      });
    const index = (backward ? firstPast(from.track - 1) - 1 + count : firstPast(from.track)) % count;
    return { shape: this.shapes.get(at(this.matches, index)), position: index + 1, matches: count };
  }

  private match(text: string): number[] {
    const { names, fullNames, starts, texts } = this.shapes;
    const [UNKNOWN, YES, NO] = [0, 1, 2];
    const verdicts = new Uint8Array(texts.count);
    const contains = (index: number): boolean => {
      if (verdicts[index] === UNKNOWN)
        verdicts[index] = texts.get(index).toLowerCase().includes(text) ? YES : NO;
      return verdicts[index] === YES;
    };
    const ids: number[] = [];
    for (let id = 0; id < names.length; id++) {
      const isMatch = contains(at(names, id)) || contains(at(fullNames, id));
      if (isMatch && this.shapes.kind(id).style !== "pause") ids.push(id);
    }
    // Ids are in order of track, and the sort is stable.
    return ids.sort((one, other) => at(starts, one) - at(starts, other));
  }
}

const MERGED = -1;

/** The area is half-open, and an event without duration is in it if its moment is. */
export function statistics(shapes: Shapes, { tracks, startNs, endNs }: Area): Statistic[] {
  const { starts, ends, names, fullNames, texts } = shapes;
  const byStyle = new Map<Style, Map<number, Statistic>>();
  for (const track of tracks) {
    const [low, high] = shapes.idsOf(track);
    const first = firstWhere(low, high, (id) => at(ends, id) > startNs || at(starts, id) >= startNs);
    for (let id = first; id < high && at(starts, id) < endNs; id++) {
      const [{ style }, events, busyNs] = [
        shapes.kind(id),
        shapes.events(track, id),
        shapes.busyNs(track, id),
      ];
      const key = events > 1 ? MERGED : at(fullNames, id);
      let byName = byStyle.get(style);
      if (!byName) byStyle.set(style, (byName = new Map<number, Statistic>()));
      let row = byName.get(key);
      if (!row) {
        const name = key === MERGED ? null : texts.name(at(names, id));
        byName.set(key, (row = { name, style, events: 0, totalNs: 0, minNs: null, maxNs: null }));
      }
      row.events += events;
      row.totalNs += busyNs;
      if (key === MERGED) continue;
      row.minNs = Math.min(row.minNs ?? busyNs, busyNs);
      row.maxNs = Math.max(row.maxNs ?? busyNs, busyNs);
    }
  }
  const rows = [...byStyle.values()].flatMap((byName) => [...byName.values()]);
  return rows.sort((one, other) => other.totalNs - one.totalNs);
}
