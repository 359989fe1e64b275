// What the user has selected: an event or an area.

import { Channel } from "./requests";
import { sameShape } from "./scene";
import type { Details, Shape, Source, Track } from "./source";

export interface Region {
  startNs: number;
  endNs: number;
  /** The top and bottom track; without them, all. */
  tracks?: [Track, Track];
}

/** A shape, and its details once the source has given them. */
export class Subject {
  shape: Shape | undefined;
  details: Details | undefined;
  private readonly channel = new Channel();

  constructor(
    private readonly source: Source,
    private readonly onChange: () => void,
  ) {}

  set(shape: Shape | undefined): void {
    if (sameShape(shape, this.shape)) return;
    [this.shape, this.details] = [shape, undefined];
    if (shape) {
      this.channel.ask(
        () => this.source.details(shape),
        (details) => {
          this.details = details;
          this.onChange();
        },
      );
    } else {
      this.channel.cancel();
    }
    this.onChange();
  }
}

export class Selection {
  readonly event: Subject;
  area: Region | undefined;
  /** The area while it is being dragged out. */
  draft: Region | undefined;
  readonly onChange: (() => void)[] = [];
  private readonly channel = new Channel();

  constructor(private readonly source: Source) {
    this.event = new Subject(source, () => this.changed());
  }

  get stretch(): Region | Shape | undefined {
    return this.event.shape ?? this.area;
  }

  /** Without a shape, selects nothing. */
  select(shape?: Shape): void {
    this.replace(shape, undefined);
  }

  selectArea(area: Region): void {
    this.replace(undefined, area);
  }

  /** Selects the event that a link, or an earlier outline, had at this place. */
  selectAt(track: Track, startNs: number, endNs: number): void {
    const pixelNs = Math.max(1, endNs - startNs) / 4;
    const { outline } = this.source;
    const within = { startNs: Math.max(startNs, outline.startNs), endNs: Math.min(endNs, outline.endNs) };
    this.channel.ask(
      () => this.source.shapes({ tracks: [track], ...within, pixelNs }),
      (shapes) => {
        this.select(shapes.get(track)?.findLast((shape) => shape.startNs === startNs));
        if (!this.event.shape) this.changed();
      },
    );
  }

  /** Selects the event before or after the selected one on its track. */
  step(backward: boolean, then: (shape: Shape) => void): void {
    const { shape } = this.event;
    if (!shape) return;
    this.channel.ask(
      () => neighbour(this.source, shape, backward),
      (next) => next && then(next),
    );
  }

  private replace(shape: Shape | undefined, area: Region | undefined): void {
    this.channel.cancel();
    const areaChanges = area !== this.area;
    [this.area, this.draft] = [area, undefined];
    this.event.set(shape);
    if (areaChanges) this.changed();
  }

  private changed(): void {
    for (const listener of this.onChange) listener();
  }
}

/** Looks ever closer at the nearest shape, until it is one event or cannot be taken apart. */
async function neighbour(source: Source, shape: Shape, backward: boolean): Promise<Shape | undefined> {
  const { track } = shape;
  let [startNs, endNs] = backward
    ? [source.outline.startNs, shape.startNs]
    : [shape.endNs, source.outline.endNs];
  while (startNs < endNs) {
    const spanNs = endNs - startNs;
    const shapes = (await source.shapes({ tracks: [track], startNs, endNs, pixelNs: spanNs / 256 })).get(
      track,
    );
    const next = backward
      ? shapes?.findLast((other) => other.startNs < shape.startNs)
      : shapes?.find((other) => other.endNs > shape.endNs);
    if (!next || next.events === 1) return next;
    [startNs, endNs] = [Math.max(startNs, next.startNs), Math.min(endNs, next.endNs)];
    if (endNs - startNs === spanNs || startNs >= endNs) return next;
  }
  return undefined;
}
