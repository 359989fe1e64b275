// The source of an offline page: the data that analyzer/src/timeline/encode.rs put in it.

import { at, firstWhere } from "./search";
import type { Details, Field, FieldFormat, Outline, Request, Shape, Source, Style, Track } from "./source";

interface Kind {
  name: string;
  style: Style;
  fields: { label: string; format: FieldFormat }[];
}

interface Head {
  outline: Outline;
  kinds: Kind[];
  texts: string[];
  /** The number of shapes in each track. */
  tracks: number[];
}

/** Reads LEB128 numbers. It multiplies, because shifts stop at 32 bits. */
class Numbers {
  constructor(
    private readonly bytes: Uint8Array,
    public offset: number,
  ) {}

  next(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.offset++];
      if (byte === undefined) throw new Error("its data ends early");
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }
}

async function unpack(base64: string): Promise<Uint8Array> {
  const binary = atob(base64);
  const packed = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) packed[index] = binary.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export class EmbeddedSource implements Source {
  readonly outline: Outline;
  private readonly head: Head;
  /** Track `t` has the shapes from `firstShape[t]` up to `firstShape[t + 1]`. */
  private readonly firstShape: number[] = [0];
  private readonly starts: Float64Array;
  private readonly ends: Float64Array;
  /** Running sums within a track, so that merging any run of shapes costs the same. */
  private readonly eventsThrough: Float64Array;
  private readonly busyThrough: Float64Array;
  /** Where a shape's kind, name and fields are in `bytes`; they are decoded on demand. */
  private readonly offsets: Uint32Array;

  static async load(base64: string): Promise<EmbeddedSource> {
    return new EmbeddedSource(await unpack(base64));
  }

  private constructor(private readonly bytes: Uint8Array) {
    const headEnd = bytes.indexOf(10);
    this.head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, headEnd))) as Head;
    this.outline = this.head.outline;
    const total = this.head.tracks.reduce((sum, shapes) => sum + shapes, 0);
    this.starts = new Float64Array(total);
    this.ends = new Float64Array(total);
    this.eventsThrough = new Float64Array(total);
    this.busyThrough = new Float64Array(total);
    this.offsets = new Uint32Array(total);

    const numbers = new Numbers(bytes, headEnd + 1);
    let id = 0;
    for (const shapes of this.head.tracks) {
      let [timeNs, eventSum, busySum] = [0, 0, 0];
      for (const end = id + shapes; id < end; id++) {
        this.starts[id] = timeNs += numbers.next();
        const durationNs = numbers.next();
        this.ends[id] = timeNs += durationNs;
        const events = numbers.next();
        this.eventsThrough[id] = eventSum += events;
        this.busyThrough[id] = busySum += events > 1 ? numbers.next() : durationNs;
        this.offsets[id] = numbers.offset;
        const fields = at(this.head.kinds, numbers.next()).fields.length;
        for (let left = events > 1 ? 1 : 1 + fields; left > 0; left--) numbers.next();
      }
      this.firstShape.push(id);
    }
  }

  shapes(request: Request): Promise<Map<Track, Shape[]>> {
    return Promise.resolve(new Map(request.tracks.map((track) => [track, this.slice(track, request)])));
  }

  details(shape: Shape): Promise<Details> {
    const numbers = new Numbers(this.bytes, at(this.offsets, shape.id));
    const kind = at(this.head.kinds, numbers.next());
    numbers.next();
    const fields: Field[] = [];
    for (const field of shape.events === 1 ? kind.fields : []) {
      const value = numbers.next() - 1;
      const isText = field.format === "text" || field.format === "signature";
      if (value >= 0) fields.push({ ...field, value: isText ? at(this.head.texts, value) : value });
    }
    return Promise.resolve({ kind: kind.name, fields, separable: shape.endNs > at(this.ends, shape.id) });
  }

  /** At most a few shapes per pixel, in time that grows with the pixels and not with the events. */
  private slice(track: Track, { startNs, endNs, pixelNs }: Request): Shape[] {
    const [low, high] = [at(this.firstShape, track), at(this.firstShape, track + 1)];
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
      shapes.push(this.merge(first, last, first === low));
      first = last + 1;
    }
    return shapes;
  }

  private merge(first: number, last: number, opensTrack: boolean): Shape {
    const sum = (through: Float64Array): number =>
      at(through, last) - (opensTrack ? 0 : at(through, first - 1));
    const [startNs, endNs] = [at(this.starts, first), at(this.ends, last)];
    // The shape under the middle lends its colour, so colours appear in proportion to their time.
    const middle = firstWhere(first, last, (id) => at(this.ends, id) >= (startNs + endNs) / 2);
    const numbers = new Numbers(this.bytes, at(this.offsets, middle));
    const { style } = at(this.head.kinds, numbers.next());
    const name = at(this.head.texts, numbers.next());
    return {
      id: first,
      startNs,
      endNs,
      name,
      style,
      events: sum(this.eventsThrough),
      busyNs: sum(this.busyThrough),
    };
  }
}
