// What the page needs from a trace. The page holds only the outline; for events it asks the source
// for what the screen can show, so a source may keep them in the page or on a server.
//
// Times are nanoseconds since the start of the trace, which a double holds exactly for 104 days.

/** A row of shapes that do not overlap, by its number. */
import type { ReadingUnit } from "./format";

export type Track = number;

export interface Outline {
  title: string;
  simulated: boolean;
  warnings: string[];
  /** In a served page, what is said of the processes that are still running, if any are. */
  running: string[];
  /** The stretch of time that the page covers. Its start moves on when `--keep` lets events go. */
  startNs: number;
  endNs: number;
  events: number;
  /** For equal slices of that stretch, how busy the GPUs were, from 0 to 1; the threads, without GPU work. */
  activity: number[];
  groups: Group[];
}

/** A process. */
export interface Group {
  name: string;
  detail: string;
  lanes: Lane[];
  /** Shaded over all of its lanes. */
  pauses: Track[];
  counters: Counter[];
  losses: Loss[];
}

/** A value that changes over time, such as a GPU's allocated memory. */
export interface Counter {
  /** What the source knows it by. */
  id: number;
  name: string;
  detail: string;
  unit: ReadingUnit;
  /** Over the whole outline, so that its scale holds still. */
  min: number;
  max: number;
}

/** Events that the recorder lost, shortly before this time. */
export interface Loss {
  timeNs: number;
  events: number;
  cause: string;
}

/** From its time until the next sample's, a counter is at `last`. The others cover merged changes. */
export interface Sample {
  timeNs: number;
  min: number;
  max: number;
  last: number;
}

export interface Lane {
  name: string;
  detail: string;
  gpu: boolean;
  /** From top to bottom. */
  tracks: Track[];
  pauses: Track[];
}

export type Style = "range" | "mark" | "call" | "wait" | "failure" | "kernel" | "copy" | "pause";

/** One event, or several that are too small to tell apart. */
export interface Shape {
  track: Track;
  /** With its track and times, what the source knows it by. */
  id: number;
  startNs: number;
  endNs: number;
  /** Of several events, the name and style are those of one of them. */
  name: string;
  style: Style;
  events: number;
  /** The sum of its events' durations. */
  busyNs: number;
}

export interface Area {
  tracks: Track[];
  startNs: number;
  endNs: number;
}

export interface Request extends Area {
  /** Events shorter than this may be merged. */
  pixelNs: number;
}

export type FieldFormat = "text" | "signature" | "count" | "bytes" | "duration";

export interface Field {
  label: string;
  format: FieldFormat;
  value: string | number;
}

export interface Details {
  /** Such as "Kernel". */
  kind: string;
  /** Only those that are known. */
  fields: Field[];
  /** For several events, whether zooming in tells them apart. */
  separable: boolean;
  /** Of GPU work, the call that launched it. */
  launch: Shape | null;
  /** Of a call, the kernels and copies that it launched, by start; of hundreds, the first ones and the last. */
  work: Shape[];
  /** With those that `work` leaves out. */
  workCount: number;
}

export interface Search {
  /** Matches names that contain it, in any case. */
  text: string;
  /** Matches are in order of start, then track. The search begins after or before this place, and wraps around. */
  from: { startNs: number; track: Track };
  backward: boolean;
}

export interface Found {
  shape: Shape | null;
  /** Its place among the matches, from 1. */
  position: number;
  matches: number;
  /** Whether the source holds some events only merged, and so cannot count them. */
  lacksMerged?: boolean;
}

/** The events of one name that overlap an area, each counted whole. */
export interface Statistic {
  /** Null for events that the source holds only merged, and cannot tell apart. */
  name: string | null;
  style: Style;
  events: number;
  totalNs: number;
  minNs: number | null;
  maxNs: number | null;
}

export interface Source {
  readonly outline: Outline;
  /** When it changes, the shapes that were given before are unknown to the source. */
  readonly generation?: number;
  /** For each track, the shapes that touch the stretch, in order of time. */
  shapes(request: Request): Promise<Map<Track, Shape[]>>;
  /** For each counter, its samples in the stretch and the one before, at most one to a pixel. */
  samples(counters: number[], request: Omit<Request, "tracks">): Promise<Map<number, Sample[]>>;
  details(shape: Shape): Promise<Details>;
  search(search: Search, signal?: AbortSignal): Promise<Found>;
  /** By total time, longest first. */
  statistics(area: Area, signal?: AbortSignal): Promise<Statistic[]>;
  /** For a trace that grows, or whose counters come late: called after `outline` has changed. Tracks may be renumbered. */
  onChange?: (listener: () => void) => void;
}
