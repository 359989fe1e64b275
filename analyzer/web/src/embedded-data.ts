// Unpacks the data that analyzer/src/timeline/encode.rs put in the page.

import { at } from "./search";
import type { FieldFormat, Outline, Style } from "./source";

export interface Kind {
  name: string;
  style: Style;
  fields: { label: string; format: FieldFormat }[];
}

export interface Head {
  outline: Outline;
  kinds: Kind[];
  texts: number;
  /** The number of shapes in each track. */
  tracks: number[];
  /** The number of samples of each counter. */
  counters: number[];
}

/** Reads LEB128 numbers. It multiplies, because shifts stop at 32 bits. */
export class Numbers {
  constructor(
    readonly bytes: Uint8Array,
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

  /** A counter's value. */
  value(): number {
    const word = this.next();
    if (word > 0) return word - 1;
    this.offset += 8;
    return new DataView(this.bytes.buffer).getFloat64(this.offset - 8, true);
  }
}

/** Names and arguments. They are decoded on demand, since together they may be longer than any string. */
export class Texts {
  private readonly bytes: Uint8Array;
  private readonly offsets: Uint32Array;
  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  private readonly names = new Map<number, string>();

  constructor(numbers: Numbers, count: number) {
    this.bytes = numbers.bytes;
    this.offsets = new Uint32Array(count);
    for (let index = 0; index < count; index++) {
      this.offsets[index] = numbers.offset;
      const length = numbers.next();
      numbers.offset += length;
    }
  }

  get count(): number {
    return this.offsets.length;
  }

  get(index: number): string {
    const numbers = new Numbers(this.bytes, at(this.offsets, index));
    const length = numbers.next();
    return this.decoder.decode(this.bytes.subarray(numbers.offset, numbers.offset + length));
  }

  /** For a text that every picture asks for again. */
  name(index: number): string {
    let name = this.names.get(index);
    if (name === undefined) this.names.set(index, (name = this.get(index)));
    return name;
  }
}

function decodeBase64(base64: string): Uint8Array<ArrayBuffer> {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** Takes the blocks out of the document, one at a time. */
export async function unpack(blocks: Element[]): Promise<{ head: Head; numbers: Numbers }> {
  const packed = new ReadableStream<BufferSource>({
    pull(controller) {
      const block = blocks.shift();
      if (!block) {
        controller.close();
        return;
      }
      controller.enqueue(decodeBase64(block.textContent));
      block.remove();
    },
  });
  const reader = packed.pipeThrough(new DecompressionStream("gzip")).getReader();
  const chunks: Uint8Array[] = [];
  for (let read = await reader.read(); !read.done; read = await reader.read()) chunks.push(read.value);
  const bytes = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  const headEnd = bytes.indexOf(10);
  const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, headEnd))) as Head;
  return { head, numbers: new Numbers(bytes, headEnd + 1) };
}
