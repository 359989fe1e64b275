// The source of an offline page: the data that analyzer/src/timeline/encode.rs put in it.

import { Series } from "./embedded-counter";
import { type Head, type Numbers, Texts, unpack } from "./embedded-data";
import { Finder, statistics } from "./embedded-queries";
import { NO_LAUNCH, Shapes } from "./embedded-shapes";
import { at } from "./search";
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

/** Of a call's work, the page gets this many: the first ones, and the last. */
const MAX_WORK = 256;

export class EmbeddedSource implements Source {
  readonly outline: Outline;
  private readonly all: Shapes;
  private readonly counters: Series[];
  private readonly finder: Finder;

  /** Takes the data out of the document. */
  static async load(): Promise<EmbeddedSource> {
    const { head, numbers } = await unpack(Array.from(document.querySelectorAll("#trace, .more-trace")));
    return new EmbeddedSource(head, numbers);
  }

  private constructor(head: Head, numbers: Numbers) {
    this.outline = head.outline;
    this.all = new Shapes(head, new Texts(numbers, head.texts), numbers);
    this.counters = head.counters.map((samples) => new Series(numbers, samples));
    this.finder = new Finder(this.all);
  }

  shapes(request: Request): Promise<Map<Track, Shape[]>> {
    return Promise.resolve(new Map(request.tracks.map((track) => [track, this.all.slice(track, request)])));
  }

  samples(counters: number[], request: Omit<Request, "tracks">): Promise<Map<number, Sample[]>> {
    return Promise.resolve(new Map(counters.map((id) => [id, at(this.counters, id).slice(request)])));
  }

  details({ track, id, events }: Shape): Promise<Details> {
    const launch = events === 1 ? at(this.all.launches, id) : NO_LAUNCH;
    const work = events === 1 ? this.workOf(id) : [];
    return Promise.resolve({
      kind: this.all.kind(id).name,
      fields: events === 1 ? this.all.fields(id) : [],
      separable: events > this.all.events(track, id),
      launch: launch === NO_LAUNCH ? null : this.all.get(launch),
      work: work
        .filter((_, place) => place < MAX_WORK - 1 || place === work.length - 1)
        .map((id) => this.all.get(id)),
      workCount: work.length,
    });
  }

  search(search: Search): Promise<Found> {
    return Promise.resolve({ ...this.finder.find(search), lacksMerged: this.all.hasMerged });
  }

  statistics(area: Area): Promise<Statistic[]> {
    return Promise.resolve(statistics(this.all, area));
  }

  private workOf(call: number): number[] {
    const { launches, starts } = this.all;
    const ids: number[] = [];
    for (let id = launches.indexOf(call); id >= 0; id = launches.indexOf(call, id + 1)) ids.push(id);
    return ids.sort((one, other) => at(starts, one) - at(starts, other));
  }
}
