// The shapes of an offline page, in columns. A shape's id is its position in them.

import { type Head, type Kind, Numbers, type Texts } from "./embedded-data";
import { at, firstWhere } from "./search";
import type { Field, Request, Shape, Track } from "./source";

export const NO_LAUNCH = -1;

export class Shapes {
  readonly starts: Float64Array;
  readonly ends: Float64Array;
  /** Positions among the texts. The full name is the name, unless that was shortened. */
  readonly names: Uint32Array;
  readonly fullNames: Uint32Array;
  /** Of GPU work, the id of the call that launched it. */
  readonly launches: Int32Array;
  hasMerged = false;
  /** Track `t` has the shapes from `firstShape[t]` up to `firstShape[t + 1]`. */
  private readonly firstShape: number[] = [0];
  private readonly kinds: Uint8Array;
  /** Running sums within a track, so that merging any run of shapes costs the same. */
  private readonly eventsThrough: Float64Array;
  private readonly busyThrough: Float64Array;
  /** Where a shape's fields are in `bytes`; they are decoded on demand. */
  private readonly offsets: Uint32Array;
  private readonly bytes: Uint8Array;

  constructor(
    private readonly head: Head,
    readonly texts: Texts,
    numbers: Numbers,
  ) {
    const total = head.tracks.reduce((sum, shapes) => sum + shapes, 0);
    this.bytes = numbers.bytes;
    this.starts = new Float64Array(total);
    this.ends = new Float64Array(total);
    this.names = new Uint32Array(total);
    this.fullNames = new Uint32Array(total);
    this.launches = new Int32Array(total).fill(NO_LAUNCH);
    this.kinds = new Uint8Array(total);
    this.eventsThrough = new Float64Array(total);
    this.busyThrough = new Float64Array(total);
    this.offsets = new Uint32Array(total);
    for (const shapes of head.tracks) this.readTrack(numbers, shapes);
  }

  private readTrack(numbers: Numbers, shapes: number): void {
    const first = at(this.firstShape, this.firstShape.length - 1);
    let [timeNs, eventSum, busySum, launch] = [0, 0, 0, 0];
    for (let id = first; id < first + shapes; id++) {
      this.starts[id] = timeNs += numbers.next();
      const durationNs = numbers.next();
      this.ends[id] = timeNs += durationNs;
      const events = numbers.next();
      this.eventsThrough[id] = eventSum += events;
      this.busyThrough[id] = busySum += events > 1 ? numbers.next() : durationNs;
      const { style, fields } = at(this.head.kinds, (this.kinds[id] = numbers.next()));
      if (events > 1 && style !== "pause") this.hasMerged = true;
      this.fullNames[id] = this.names[id] = numbers.next();
      const step = events === 1 && (style === "kernel" || style === "copy") ? numbers.next() - 1 : -1;
      if (step >= 0) this.launches[id] = launch += (step >>> 1) ^ -(step & 1);
      this.offsets[id] = numbers.offset;
      for (const { format } of fields) {
        const word = events === 1 || format === "signature" ? numbers.next() : 0;
        if (word > 0 && format === "signature") this.fullNames[id] = word - 1;
      }
    }
    this.firstShape.push(first + shapes);
  }

  get trackCount(): number {
    return this.head.tracks.length;
  }

  /** The first id of a track, and the one after its last. */
  idsOf(track: Track): [number, number] {
    return [at(this.firstShape, track), at(this.firstShape, track + 1)];
  }

  kind(id: number): Kind {
    return at(this.head.kinds, at(this.kinds, id));
  }

  /** Of a shape that is one event. */
  fields(id: number): Field[] {
    const numbers = new Numbers(this.bytes, at(this.offsets, id));
    return this.kind(id).fields.flatMap((field) => {
      const value = numbers.next() - 1;
      const isText = field.format === "text" || field.format === "signature";
      return value < 0 ? [] : [{ ...field, value: isText ? this.texts.get(value) : value }];
    });
  }

  events(track: Track, first: number, last = first): number {
    return this.sum(this.eventsThrough, track, first, last);
  }

  busyNs(track: Track, first: number, last = first): number {
    return this.sum(this.busyThrough, track, first, last);
  }

  get(id: number): Shape {
    const track = firstWhere(0, this.trackCount, (track) => at(this.firstShape, track + 1) > id);
    return this.merge(track, id, id);
  }

  /** At most a few shapes per pixel, in time that grows with the pixels and not with the events. */
  slice(track: Track, { startNs, endNs, pixelNs }: Request): Shape[] {
    const [low, high] = this.idsOf(track);
    const isWide = (id: number): boolean => at(this.ends, id) - at(this.starts, id) >= pixelNs;
    const shapes: Shape[] = [];
    let first = firstWhere(low, high, (id) => at(this.ends, id) >= startNs);
    while (first < high && at(this.starts, first) <= endNs) {
      let last = first;
      if (!isWide(first)) {
        // Columns are fixed in time, not on the screen, so that panning does not shimmer.
        const columnEndNs = (Math.floor(at(this.starts, first) / pixelNs) + 1) * pixelNs;
        last = firstWhere(first + 1, high, (id) => at(this.starts, id) >= columnEndNs) - 1;
        if (isWide(last)) last--;
      }
      shapes.push(this.merge(track, first, last));
      first = last + 1;
    }
    return shapes;
  }

  private sum(through: Float64Array, track: Track, first: number, last: number): number {
    return at(through, last) - (first === this.firstShape[track] ? 0 : at(through, first - 1));
  }

  private merge(track: Track, first: number, last: number): Shape {
    const [startNs, endNs] = [at(this.starts, first), at(this.ends, last)];
    // The shape under the middle lends its colour, so colours appear in proportion to their time.
    const middle = firstWhere(first, last, (id) => at(this.ends, id) >= (startNs + endNs) / 2);
    return {
      track,
      id: first,
      startNs,
      endNs,
      name: this.texts.name(at(this.names, middle)),
      style: this.kind(middle).style,
      events: this.events(track, first, last),
      busyNs: this.busyNs(track, first, last),
    };
  }
}
