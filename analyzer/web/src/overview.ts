// The strip above the axis: the whole trace's activity, and a brush over the stretch on the screen.

import { byId, clearCanvas, offsetIn } from "./dom";
import { type Context, fillRounded } from "./pen";
import { Channel } from "./requests";
import type { Shape } from "./source";
import type { Timeline } from "./timeline";
import { Viewport, clamp } from "./viewport";

const HEIGHT = 44;
const TOP_ROOM = 8;
/** How far the pointer may miss an edge of the brush, and move without dragging. */
const REACH = 5;

type Part = "start" | "end" | "brush" | "outside";

export class Overview {
  private readonly canvas = byId("overview");
  private readonly whole = new Viewport(0, 0);
  private readonly channel = new Channel();
  private pauses: Shape[] = [];

  constructor(private readonly timeline: Timeline) {
    this.load();
    timeline.onGrow.push(() => this.load());
    timeline.onDraw.push(() => this.draw());
    this.attachPointer();
  }

  private load(): void {
    const { source } = this.timeline;
    const { startNs, endNs, groups } = source.outline;
    this.whole.setBounds(startNs, endNs);
    const onGpu = groups.some((group) => group.lanes.some((lane) => lane.gpu));
    this.canvas.title = `How busy the ${onGpu ? "GPUs" : "threads"} were. Drag to choose a stretch.`;
    const tracks = groups.flatMap((group) => group.pauses);
    if (tracks.length === 0 || this.channel.busy) return;
    this.channel.ask(
      () => source.shapes({ tracks, startNs, endNs, pixelNs: this.whole.spanNs / 500 }),
      (shapes) => {
        this.pauses = [...shapes.values()].flat();
        this.timeline.refresh();
      },
    );
  }

  private brush(): [number, number] {
    const { startNs, endNs } = this.timeline.view.visible();
    return [this.whole.x(startNs), this.whole.x(endNs)];
  }

  private partAt(x: number): Part {
    const [left, right] = this.brush();
    if (x < left - REACH || x > right + REACH) return "outside";
    // A narrow brush can only be moved, and one that covers everything only be replaced.
    if (right - left < 3 * REACH) return "brush";
    if (x < left + REACH) return "start";
    if (x > right - REACH) return "end";
    return this.timeline.view.showsAll ? "outside" : "brush";
  }

  private attachPointer(): void {
    const { canvas, whole, timeline } = this;
    const { view } = timeline;
    let grip: { x: number; part: Part; startNs: number; endNs: number; moved: boolean } | undefined;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const { x } = offsetIn(canvas, event);
      grip = { x, part: this.partAt(x), startNs: view.startNs, endNs: view.endNs, moved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const { x } = offsetIn(canvas, event);
      canvas.dataset.part = grip?.part ?? this.partAt(x);
      if (!grip || !(grip.moved ||= grip.part !== "outside" || Math.abs(x - grip.x) >= REACH)) return;
      if (grip.part === "brush") {
        const shiftNs = (x - grip.x) * whole.pixelNs;
        view.showExactly(grip.startNs + shiftNs, grip.endNs + shiftNs);
      } else {
        const anchorNs = { start: grip.endNs, end: grip.startNs, outside: whole.time(grip.x) }[grip.part];
        const ns = whole.within(whole.time(x));
        view.showExactly(Math.min(anchorNs, ns), Math.max(anchorNs, ns));
      }
      timeline.refresh();
    });
    canvas.addEventListener("lostpointercapture", () => {
      if (grip?.part === "outside" && !grip.moved) view.centre(whole.time(grip.x));
      grip = undefined;
      timeline.refresh();
    });
    canvas.addEventListener("dblclick", () => {
      view.fit();
      timeline.refresh();
    });
  }

  private draw(): void {
    const { whole, canvas } = this;
    const { view, theme, source, selection } = this.timeline;
    whole.width = view.width;
    const context = clearCanvas(canvas, whole.width, HEIGHT);
    const [left, right] = this.brush();
    const bar = (startNs: number, endNs: number, top: number, height: number): void =>
      context.fillRect(whole.x(startNs), top, Math.max(2, whole.x(endNs) - whole.x(startNs)), height);

    context.fillStyle = theme.get("line");
    for (const pause of this.pauses) bar(pause.startNs, pause.endNs, 0, HEIGHT);
    this.drawActivity(context);
    context.fillStyle = theme.get("panel");
    context.globalAlpha = 0.55;
    context.fillRect(0, 0, left, HEIGHT);
    context.fillRect(right, 0, whole.width - right, HEIGHT);
    context.globalAlpha = 1;

    context.fillStyle = theme.get("text");
    if (selection.stretch) bar(selection.stretch.startNs, selection.stretch.endNs, HEIGHT - 3, 3);
    context.fillStyle = context.strokeStyle = theme.get("gpu");
    context.lineWidth = 1;
    context.strokeRect(Math.round(left) + 0.5, 0.5, Math.max(1, Math.round(right - left)), HEIGHT - 1);
    for (const x of [left, right]) fillRounded(context, Math.round(x) - 2, HEIGHT / 2 - 9, 5, 18, 2.5);
    context.fillStyle = theme.get("accent");
    for (const group of source.outline.groups) {
      for (const { timeNs } of group.losses) bar(whole.within(timeNs), whole.within(timeNs), 0, TOP_ROOM);
    }
    canvas.ariaValueNow = (100 * clamp((left + right) / 2 / whole.width, 0, 1)).toFixed(0);
  }

  private drawActivity(context: Context): void {
    const { activity, startNs, endNs } = this.timeline.source.outline;
    const [left, right] = [this.whole.x(startNs), this.whole.x(endNs)];
    // Slices that share a column are averaged.
    const columns = Math.min(activity.length, Math.ceil((right - left) / 2));
    context.beginPath();
    context.moveTo(left, HEIGHT);
    for (let column = 0; column < columns; column++) {
      const edges = [column, column + 1].map((edge) => Math.round((edge * activity.length) / columns));
      const slices = activity.slice(...edges);
      const y = HEIGHT - ((HEIGHT - TOP_ROOM) * slices.reduce((sum, busy) => sum + busy, 0)) / slices.length;
      for (const edge of edges) context.lineTo(left + ((right - left) * edge) / activity.length, y);
    }
    context.lineTo(right, HEIGHT);
    context.fillStyle = this.timeline.theme.get("gpu");
    context.globalAlpha = 0.6;
    context.fill();
    context.globalAlpha = 1;
  }
}
