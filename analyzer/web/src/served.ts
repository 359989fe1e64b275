// The source of the page that `roctape view` serves. It follows a trace that grows.

import { type Insights, insightsFrom } from "./panels/insights";
import { type Packed, Stale, ask, unpack } from "./served-client";
import type {
  Area,
  Details,
  Found,
  Outline,
  Request,
  Sample,
  Search,
  Shape,
  Source,
  Statistic,
  Track,
} from "./source";

/** Half of what the server allows of rows times pixels. */
const MAX_CELLS = 100_000;
const POLL_MS = 1000;
/** Counters are worked out anew as a trace grows, in at most one part in this many of the time. */
const PATIENCE = 10;

interface Head {
  revision: number;
  generation: number;
  lacksCounters: boolean;
  outline: Outline;
}

type Stretch = Omit<Request, "tracks">;
type PackedSample = [timeNs: number, min: number, max: number, last: number];

const shapesOf = (packed: Packed): Shape[] => unpack(packed).flatMap(([, shapes]) => shapes);
const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export class ServedSource implements Source {
  private readonly listeners: (() => void)[] = [];
  private analyses: Promise<unknown> = Promise.resolve();

  /** One at a time, since a browser has few connections to a server and the timeline needs some. */
  readonly insights: Insights = insightsFrom((question, { stretch, signal }) => {
    const insight = { ask: "insight", question, stretch: stretch && [stretch.startNs, stretch.endNs] };
    if (question.about === "flames") return ask(insight, signal);
    const next = (): Promise<unknown> => ask(insight, signal);
    return (this.analyses = this.analyses.then(next, next));
  }, true);

  static async load(): Promise<ServedSource> {
    const source = new ServedSource(await ask<Head>({ ask: "outline" }));
    void source.repeat(() => source.refresh());
    void source.repeat(() => source.addCounters());
    return source;
  }

  private constructor(private head: Head) {}

  get outline(): Outline {
    return this.head.outline;
  }

  get generation(): number {
    return this.head.generation;
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  async shapes({ tracks, ...stretch }: Request): Promise<Map<Track, Shape[]>> {
    const none: Packed = { names: [], tracks: [] };
    const shapes = new Map(tracks.map((track): [Track, Shape[]] => [track, []]));
    for (const some of batches(tracks, stretch)) {
      const packed = await this.ask({ ask: "shapes", tracks: some, ...stretch }, none);
      for (const [track, found] of unpack(packed)) shapes.set(track, found);
    }
    return shapes;
  }

  async samples(counters: number[], { startNs, endNs, pixelNs }: Stretch): Promise<Map<number, Sample[]>> {
    const stretch = { startNs, endNs, pixelNs };
    const samples = new Map(counters.map((id): [number, Sample[]] => [id, []]));
    const sample = ([timeNs, min, max, last]: PackedSample): Sample => ({ timeNs, min, max, last });
    for (const some of batches(counters, stretch)) {
      const reply = await this.ask<[number, PackedSample[]][]>(
        { ask: "samples", counters: some, ...stretch },
        [],
      );
      for (const [id, found] of reply) samples.set(id, found.map(sample));
    }
    return samples;
  }

  async details({ track, id, startNs, endNs, events }: Shape): Promise<Details> {
    type Reply = Omit<Details, "launch" | "work"> & { launch: Packed; work: Packed };
    const reply = await this.ask<Reply | null>({ ask: "details", track, id, startNs, endNs, events }, null);
    if (!reply) return { kind: "", fields: [], separable: false, launch: null, work: [], workCount: 0 };
    const work = shapesOf(reply.work).sort((one, other) => one.startNs - other.startNs);
    return { ...reply, launch: shapesOf(reply.launch)[0] ?? null, work };
  }

  async search({ text, from, backward }: Search, signal?: AbortSignal): Promise<Found> {
    type Reply = Omit<Found, "shape"> & { shape: Packed };
    const reply = await this.ask<Reply | null>({ ask: "search", text, ...from, backward }, null, signal);
    return { position: 0, matches: 0, ...reply, shape: (reply && shapesOf(reply.shape)[0]) ?? null };
  }

  statistics({ tracks, startNs, endNs }: Area, signal?: AbortSignal): Promise<Statistic[]> {
    return this.ask({ ask: "statistics", tracks, startNs, endNs }, [], signal);
  }

  /** If tracks have been renumbered meanwhile, the reply is `none`, and the listeners are told. */
  private async ask<Reply>(question: object, none: Reply, signal: AbortSignal | null = null): Promise<Reply> {
    try {
      return await ask<Reply>({ ...question, generation: this.head.generation }, signal);
    } catch (error) {
      if (!(error instanceof Stale)) throw error;
      await this.refresh();
      return none;
    }
  }

  private async refresh(): Promise<void> {
    const head = await ask<Head | null>({ ask: "outline", known: this.head.revision });
    if (!head || head.revision <= this.head.revision) return;
    this.head = head;
    for (const listener of this.listeners) listener();
  }

  private async addCounters(): Promise<void> {
    if (!this.head.lacksCounters) return;
    const began = performance.now();
    await ask({ ask: "counters" });
    await this.refresh();
    await sleep((performance.now() - began) * PATIENCE);
  }

  /** While the page is visible. A failure is left for the user's next move to show. */
  private async repeat(step: () => Promise<void>): Promise<never> {
    for (;;) {
      await sleep(POLL_MS);
      if (!document.hidden) await step().catch(() => sleep(POLL_MS * PATIENCE));
    }
  }
}

function batches(rows: number[], { startNs, endNs, pixelNs }: Stretch): number[][] {
  const size = Math.max(1, Math.floor(MAX_CELLS / Math.max(1, (endNs - startNs) / pixelNs)));
  return Array.from({ length: Math.ceil(rows.length / size) }, (_, at) =>
    rows.slice(at * size, (at + 1) * size),
  );
}
