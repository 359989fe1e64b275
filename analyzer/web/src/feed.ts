// The shapes and samples around the screen. While a slow source works on the next ones, these move with the view.

import { Channel } from "./requests";
import type { Request, Sample, Shape, Source, Track } from "./source";
import type { Viewport } from "./viewport";

/** What is fetched on each side of the screen, as a share of it, so that a short pan needs no answer. */
const OVERSCAN = 0.25;

export interface Wanted {
  tracks: Track[];
  counters: number[];
}

export interface Picture {
  startNs: number;
  endNs: number;
  shapes: ReadonlyMap<Track, Shape[]>;
  samples: ReadonlyMap<number, Sample[]>;
}

export class Feed {
  picture: Picture = { startNs: 0, endNs: 0, shapes: new Map(), samples: new Map() };
  private readonly channel = new Channel();
  /** Counts the times that tracks were renumbered. */
  private numbering = 0;
  private asked: (Request & Wanted) | undefined;

  constructor(
    private readonly source: Source,
    private readonly onAnswer: () => void,
  ) {}

  /** Asks for `nearby`, unless the last question covers `shown`. */
  want(view: Viewport, shown: Wanted, nearby: () => Wanted): void {
    if (this.covers(view, shown)) return;
    const { source, numbering } = this;
    const { outline } = source;
    const { tracks, counters } = nearby();
    const stretch = {
      startNs: Math.max(outline.startNs, Math.floor(view.startNs - view.spanNs * OVERSCAN)),
      endNs: Math.min(outline.endNs, Math.ceil(view.endNs + view.spanNs * OVERSCAN)),
      pixelNs: view.pixelNs,
    };
    this.asked = { tracks, counters, ...stretch };
    const fetch = async (): Promise<void> => {
      if (numbering !== this.numbering) return;
      const [shapes, samples] = await Promise.all([
        source.shapes({ tracks, ...stretch }),
        counters.length > 0 ? source.samples(counters, stretch) : new Map<number, Sample[]>(),
      ]);
      // An answer that the view has left behind is still the nearest, unless its tracks were renumbered.
      if (numbering !== this.numbering) return;
      this.picture = {
        ...stretch,
        shapes: new Map(tracks.map((track) => [track, shapes.get(track) ?? []])),
        samples: new Map(counters.map((id) => [id, samples.get(id) ?? []])),
      };
      this.onAnswer();
    };
    this.channel.ask(fetch, () => undefined);
  }

  /** After the trace has grown. The old shapes stay, under their tracks' new numbers, until the next answer. */
  renew(renumber?: (track: Track) => Track | undefined): void {
    this.asked = undefined;
    if (!renumber) return;
    this.numbering++;
    const shapes = new Map<Track, Shape[]>();
    for (const [old, list] of this.picture.shapes) {
      const track = renumber(old);
      if (track !== undefined)
        shapes.set(track, track === old ? list : list.map((shape) => ({ ...shape, track })));
    }
    this.picture = { ...this.picture, shapes };
  }

  private covers(view: Viewport, { tracks, counters }: Wanted): boolean {
    const { asked } = this;
    const { startNs, endNs } = view.visible();
    return (
      asked?.pixelNs === view.pixelNs &&
      asked.startNs <= startNs &&
      asked.endNs >= endNs &&
      tracks.every((track) => asked.tracks.includes(track)) &&
      counters.every((id) => asked.counters.includes(id))
    );
  }
}
