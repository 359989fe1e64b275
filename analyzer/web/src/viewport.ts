// The stretch of time on the screen, and how it maps to pixels.

const MIN_SPAN_NS = 10;
/** The room left on each side of something that is fitted to the screen, as a share of its length. */
const MARGIN = 0.015;

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

export class Viewport {
  startNs = 0;
  spanNs = MIN_SPAN_NS;
  width = 1;

  constructor(
    private firstNs: number,
    private lastNs: number,
  ) {
    this.fit();
  }

  get endNs(): number {
    return this.startNs + this.spanNs;
  }

  get pixelNs(): number {
    return this.spanNs / this.width;
  }

  x(ns: number): number {
    return (ns - this.startNs) / this.pixelNs;
  }

  time(x: number): number {
    return this.startNs + x * this.pixelNs;
  }

  /** In whole nanoseconds, and without the margins beyond the trace. */
  visible(): { startNs: number; endNs: number } {
    return { startNs: this.within(Math.round(this.startNs)), endNs: this.within(Math.round(this.endNs)) };
  }

  /** The nearest moment of the trace. */
  within(ns: number): number {
    return clamp(ns, this.firstNs, this.lastNs);
  }

  get showsAll(): boolean {
    return this.startNs <= this.firstNs && this.endNs >= this.lastNs;
  }

  /** For a trace that has grown. A view of all of it, or of its end, stays one. */
  setBounds(firstNs: number, lastNs: number): void {
    const { showsAll } = this;
    const shiftNs = this.endNs >= this.lastNs ? lastNs - this.lastNs : 0;
    [this.firstNs, this.lastNs] = [firstNs, lastNs];
    if (showsAll) this.fit();
    else this.place(this.spanNs, this.startNs + shiftNs, 0);
  }

  showExactly(startNs: number, endNs: number): void {
    this.place(endNs - startNs, startNs, 0);
  }

  centre(ns: number): void {
    this.place(this.spanNs, ns, 0.5);
  }

  /** Pans to a stretch, unless it is on the screen or fills it. */
  reveal(startNs: number, endNs: number): void {
    const fits = endNs - startNs < this.spanNs;
    if (fits ? startNs >= this.startNs && endNs <= this.endNs : startNs < this.endNs && endNs > this.startNs)
      return;
    if (fits) this.centre((startNs + endNs) / 2);
    else this.place(this.spanNs, startNs, 0.25);
  }

  fit(): void {
    this.show(this.firstNs, this.lastNs);
  }

  show(startNs: number, endNs: number): void {
    this.place((endNs - startNs) * (1 + 2 * MARGIN), (startNs + endNs) / 2, 0.5);
  }

  /** Magnifies by `factor`, keeping the moment under `x` in place. */
  zoom(factor: number, x: number): void {
    this.place(this.spanNs / factor, this.time(x), x / this.width);
  }

  pan(pixels: number): void {
    this.place(this.spanNs, this.time(pixels), 0);
  }

  /** Puts `anchorNs` at `share` of the width, as far as the trace's bounds allow. */
  private place(spanNs: number, anchorNs: number, share: number): void {
    const wholeNs = (this.lastNs - this.firstNs) * (1 + 2 * MARGIN);
    this.spanNs = Math.max(MIN_SPAN_NS, Math.min(spanNs, wholeNs));
    // The margin shrinks with the span, or zooming into it would leave an empty screen.
    const marginNs = (this.spanNs * MARGIN) / (1 + 2 * MARGIN);
    const latestNs = this.lastNs + marginNs - this.spanNs;
    this.startNs = clamp(anchorNs - this.spanNs * share, this.firstNs - marginNs, latestNs);
  }
}
