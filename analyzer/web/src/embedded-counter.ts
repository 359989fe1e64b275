// The samples of one counter in an offline page.

import type { Numbers } from "./embedded-data";
import { at, firstWhere } from "./search";
import type { Request, Sample } from "./source";

/** The least and greatest of this many samples are kept, so that a wide pixel need not visit each. */
const RUN = 64;

export class Series {
  private readonly times: Float64Array;
  private readonly lasts: Float64Array;
  private readonly mins: Float64Array;
  private readonly maxes: Float64Array;
  private readonly runMins: Float64Array;
  private readonly runMaxes: Float64Array;

  constructor(numbers: Numbers, count: number) {
    this.times = new Float64Array(count);
    this.lasts = new Float64Array(count);
    this.mins = new Float64Array(count);
    this.maxes = new Float64Array(count);
    this.runMins = new Float64Array(Math.ceil(count / RUN)).fill(Infinity);
    this.runMaxes = new Float64Array(Math.ceil(count / RUN)).fill(-Infinity);
    for (let index = 0, timeNs = 0; index < count; index++) {
      this.times[index] = timeNs += numbers.next();
      const isMerged = numbers.next() === 1;
      const last = (this.lasts[index] = numbers.value());
      const min = (this.mins[index] = isMerged ? numbers.value() : last);
      const max = (this.maxes[index] = isMerged ? numbers.value() : last);
      const run = Math.floor(index / RUN);
      this.runMins[run] = Math.min(at(this.runMins, run), min);
      this.runMaxes[run] = Math.max(at(this.runMaxes, run), max);
    }
  }

  /** The samples in the stretch and the one before, at most one to a pixel. */
  slice({ startNs, endNs, pixelNs }: Omit<Request, "tracks">): Sample[] {
    const from = (low: number, timeNs: number): number =>
      firstWhere(low, this.times.length, (index) => at(this.times, index) >= timeNs);
    let first = from(0, startNs);
    const samples = first > 0 ? [this.merge(first - 1, first)] : [];
    while (first < this.times.length && at(this.times, first) <= endNs) {
      const end = from(first + 1, (Math.floor(at(this.times, first) / pixelNs) + 1) * pixelNs);
      samples.push(this.merge(first, end));
      first = end;
    }
    return samples;
  }

  private merge(first: number, end: number): Sample {
    let [min, max] = [Infinity, -Infinity];
    for (let index = first; index < end;) {
      const isRun = index % RUN === 0 && index + RUN <= end;
      min = Math.min(min, isRun ? at(this.runMins, index / RUN) : at(this.mins, index));
      max = Math.max(max, isRun ? at(this.runMaxes, index / RUN) : at(this.maxes, index));
      index += isRun ? RUN : 1;
    }
    return { timeNs: at(this.times, first), min, max, last: at(this.lasts, end - 1) };
  }
}
