// What the panel asks, and the answers that analyzer/src/timeline/insights gives.

export interface Stretch {
  startNs: number;
  endNs: number;
}

/** What every answer says beside its data. */
export interface Remarks {
  warnings: string[];
  notes: string[];
  ifEmpty: string;
}

export interface Finding {
  id: string;
  title: string;
  /** Null where a trace cannot tell. */
  stakeNs: number | null;
  percent: number | null;
  /** The path of ranges around the example. */
  range: string | null;
  /** The costliest one. It has no length where that is unknown. */
  example: Stretch | null;
  evidence: string;
  advice: string;
}

export interface Findings {
  findings: Finding[];
  /** Where they were looked for, in words and in time. */
  extent: string;
  during: Stretch | null;
  remarks: Remarks;
}

export interface Histogram {
  /** Those that are not empty, in order. A bin does not include its end. */
  bins: [fromNs: number, toNs: number, count: number][];
  percentilesNs: [median: number, p90: number, p99: number];
  /** Of the percentiles. The counts are exact. */
  approximate: boolean;
}

export interface Column {
  /** As in `roctape report --format json`. */
  key: string;
  title: string;
  unit: "duration" | "percent" | "count" | "text";
}

/** Null is unknown. */
export type Cell = number | string | null;

export interface Naming {
  /** A very long one is cut, with an ellipsis. */
  name: string;
  /** A short name that tells it from those beside it, unless that is the name. */
  label?: string;
  /** The timeline's short name, which decides its colour, unless that is the label. */
  caption?: string;
}

export interface Row extends Naming {
  cells: Cell[];
  /** Of two or more durations. */
  histogram?: Histogram;
  /** Of a single range such as "step 12": the position of "step N" among the families. */
  family?: number;
}

export interface Table {
  columns: Column[];
  /** By total time. There may be fewer than `rowCount`. */
  rows: Row[];
  rowCount: number;
  families: { name: string; histogram: Histogram }[];
  remarks: Remarks;
}

export interface FlameKind {
  id: string;
  title: string;
  unit: "ns" | "samples" | "cycles";
  /** What the frames' events are, in the plural. */
  events: string | null;
}

export interface FlameName extends Naming {
  look: "range" | "kernel" | "other";
}

export interface Flame {
  names: FlameName[];
  /** Each before its children, whose values its own includes. The outermost have depth 0. */
  frames: [depth: number, name: number, value: number, events: number][];
  remarks: Remarks;
}

/** `insights::Question` in Rust. */
export type Question =
  { about: "findings" | "kernels" | "ranges" | "flames" } | { about: "flame"; id: string };

export interface Scope {
  /** In whole nanoseconds. Null for all that the page covers. */
  stretch: Stretch | null;
  /** Aborted once the answer is no longer wanted. */
  signal: AbortSignal;
}

export interface Insights {
  /** Whether a scope may have a stretch. */
  readonly takesStretch: boolean;
  findings(scope: Scope): Promise<Findings>;
  table(about: "kernels" | "ranges", scope: Scope): Promise<Table>;
  flames(scope: Scope): Promise<FlameKind[]>;
  flame(id: string, scope: Scope): Promise<Flame>;
}

/** Insights from anything that gets the JSON of `insights::answer`. */
export function insightsFrom(
  ask: (question: Question, scope: Scope) => Promise<unknown>,
  takesStretch: boolean,
): Insights {
  return {
    takesStretch,
    findings: (scope) => ask({ about: "findings" }, scope) as Promise<Findings>,
    table: (about, scope) => ask({ about }, scope) as Promise<Table>,
    flames: (scope) => ask({ about: "flames" }, scope) as Promise<FlameKind[]>,
    flame: (id, scope) => ask({ about: "flame", id }, scope) as Promise<Flame>,
  };
}
