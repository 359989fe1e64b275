// What the page needs from a trace. The page holds only the outline; for events it asks the source
// for what the screen can show, so a source may keep them in the page or on a server.
//
// Times are nanoseconds since the start of the trace, which a double holds exactly for 104 days.

/** A row of shapes that do not overlap, by its number. */
export type Track = number;

export interface Outline {
  title: string;
  simulated: boolean;
  warnings: string[];
  /** The stretch of time that the page covers. */
  startNs: number;
  endNs: number;
  events: number;
  groups: Group[];
}

/** A process. */
export interface Group {
  name: string;
  detail: string;
  lanes: Lane[];
  /** Shaded over all of its lanes. */
  pauses: Track[];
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
  /** What the source knows it by. */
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

export interface Request {
  tracks: Track[];
  startNs: number;
  endNs: number;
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
}

export interface Source {
  readonly outline: Outline;
  /** For each track, the shapes that touch the stretch, in order of time. */
  shapes(request: Request): Promise<Map<Track, Shape[]>>;
  details(shape: Shape): Promise<Details>;
}
