// Keeps the picture in step with the view: asks the source for what is on the screen, and draws it.

import { drawAxis, ticksOf } from "./axis";
import { byId } from "./dom";
import { formatRounded, formatTime } from "./format";
import { Labels } from "./labels";
import { Layout, pausesOf, rowsBetween } from "./layout";
import { type Hit, type Scene, drawPlot, hitTest } from "./plot";
import type { Group, Request, Shape, Source, Track } from "./source";
import { Theme } from "./theme";
import { showTooltip } from "./tooltip";
import { Viewport, clamp } from "./viewport";

export class Timeline {
  readonly scroller = byId("scroller");
  readonly plot = byId("plot");
  readonly theme = new Theme(() => this.refresh());
  readonly view: Viewport;
  readonly onDraw: (() => void)[] = [];
  /** Where the pointer rests on the plot. */
  pointer: { x: number; y: number } | undefined;

  private readonly sidebar = byId("labels");
  private readonly tooltip = byId("tooltip");
  private readonly labels = new Labels(this.sidebar, (group) => this.toggle(group));
  private layout: Layout;
  /** The source's last answer. While a slow source works on the next, this one moves with the view. */
  private shapes: ReadonlyMap<Track, Shape[]> = new Map();
  private lastRequest = "";
  private asking = false;
  private scheduled = false;
  private hit: Hit | undefined;

  constructor(
    private readonly source: Source,
    private readonly onError: (error: unknown) => void,
  ) {
    const { startNs, endNs, groups } = source.outline;
    this.view = new Viewport(startNs, endNs);
    this.layout = new Layout(groups, new Set());
    this.scroller.addEventListener("scroll", () => this.refresh());
    new ResizeObserver(() => this.refresh()).observe(this.scroller);
  }

  /** Redraws in the next frame. */
  refresh(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    requestAnimationFrame(() => {
      const answer = this.ask(this.scene()).catch(this.onError);
      // An answer that is at hand comes before the frame is painted; a slow one is not waited for.
      void Promise.race([answer, new Promise((resolve) => setTimeout(resolve))])
        .then(() => {
          this.scheduled = false;
          this.draw();
        })
        .catch(this.onError);
    });
  }

  find(text: string): void {
    this.source
      .search({ text, from: { startNs: this.view.visible().startNs, track: 0 }, backward: false })
      .then(({ shape }) => {
        if (shape) this.view.show(shape.startNs, shape.endNs);
        this.refresh();
      })
      .catch(this.onError);
  }

  zoomToShapeAt(x: number, y: number): void {
    const shape = hitTest(this.scene(), x, y)?.shape;
    if (shape && shape.endNs > shape.startNs) this.view.show(shape.startNs, shape.endNs);
    else this.view.zoom(4, x);
    this.refresh();
  }

  private toggle(group: Group): void {
    const collapsed = new Set(this.layout.collapsed);
    if (!collapsed.delete(group)) collapsed.add(group);
    this.layout = new Layout(this.source.outline.groups, collapsed);
    this.refresh();
  }

  private scene(): Scene {
    const { view, layout, shapes, scroller, sidebar } = this;
    sidebar.style.height = `${layout.height}px`;
    const { scrollTop, clientHeight: height } = scroller;
    view.width = Math.max(1, scroller.clientWidth - sidebar.offsetWidth);
    return { view, scrollTop, height, shapes, bands: layout.bandsBetween(scrollTop, scrollTop + height) };
  }

  /** One request is in flight at a time; the frame after its answer asks for what is then wanted. */
  private async ask({ view, bands, scrollTop, height }: Scene): Promise<void> {
    const tracks = bands.flatMap((band) => [
      ...pausesOf(band),
      ...rowsBetween(band, scrollTop, scrollTop + height).map((row) => row.track),
    ]);
    const request: Request = {
      tracks: [...new Set(tracks)],
      startNs: view.startNs,
      endNs: view.endNs,
      pixelNs: view.pixelNs,
    };
    const key = JSON.stringify(request);
    if (this.asking || key === this.lastRequest) return;
    [this.asking, this.lastRequest] = [true, key];
    try {
      this.shapes = await this.source.shapes(request);
    } finally {
      this.asking = false;
    }
    this.refresh();
  }

  private draw(): void {
    const { view, theme, pointer } = this;
    const scene = this.scene();
    const ticks = ticksOf(view);
    this.hit = pointer && hitTest(scene, pointer.x, pointer.y);
    drawAxis(view, ticks, theme);
    drawPlot(this.plot, scene, ticks, theme, this.hit);
    this.labels.update(this.layout, scene.bands);
    this.describeWindow();
    for (const listener of this.onDraw) listener();
    this.describeHit().catch(this.onError);
  }

  private describeWindow(): void {
    const { view } = this;
    const { outline } = this.source;
    const startNs = clamp(view.startNs, outline.startNs, outline.endNs);
    const endNs = clamp(view.endNs, outline.startNs, outline.endNs);
    const time = (ns: number): string => formatTime(ns, view.pixelNs, endNs);
    byId("window").textContent =
      `${time(startNs)} to ${time(endNs)} (${formatRounded(Math.round(endNs - startNs))})`;
  }

  private async describeHit(): Promise<void> {
    const { hit, pointer } = this;
    if (!hit || !pointer) {
      this.tooltip.hidden = true;
      return;
    }
    const details = await this.source.details(hit.shape);
    if (hit !== this.hit) return;
    const { left, top } = this.plot.getBoundingClientRect();
    showTooltip(
      this.tooltip,
      hit.shape,
      details,
      this.theme.paint(hit.shape).fill,
      left + pointer.x,
      top + pointer.y,
    );
  }
}
