// Keeps the picture in step with the view: asks the source for what is on the screen, and draws it.

import { type Signpost, drawArrows, linkedTo } from "./arrows";
import { drawAxis, ticksOf } from "./axis";
import { drawReading } from "./counters";
import { byId, clearCanvas } from "./dom";
import { Feed, type Wanted } from "./feed";
import { Labels } from "./labels";
import { GROUP_HEIGHT, Layout, alike } from "./layout";
import { type Context, extent } from "./pen";
import { Painter } from "./plot";
import { setWorking } from "./requests";
import { type Hit, type Point, type Scene, hitTest, sameShape } from "./scene";
import { type Region, Selection, Subject } from "./selection";
import type { Group, Shape, Source, Track } from "./source";
import { Theme } from "./theme";
import { showTooltip } from "./tooltip";
import { Viewport, clamp } from "./viewport";

/** Lanes this far above and below the screen are fetched too. */
const SCROLL_OVERSCAN = 150;
/** The room around a row that is scrolled to. */
const ROW_MARGIN = 12;

export class Timeline {
  readonly scroller = byId("scroller");
  readonly plot = byId("plot");
  readonly theme = new Theme(() => this.refresh());
  readonly view: Viewport;
  readonly selection: Selection;
  readonly onDraw: (() => void)[] = [];
  /** Called once the page has taken in a new outline. */
  readonly onGrow: (() => void)[] = [];
  layout: Layout;
  /** Where the pointer rests on the plot. */
  pointer: Point | undefined;
  matches: Scene["matches"];

  private readonly sidebar = byId("labels");
  private readonly labels = new Labels(this.sidebar, (group) => this.toggle(group));
  private readonly feed: Feed;
  private readonly hovered: Subject;
  private signposts: Signpost[] = [];
  private scheduled = false;
  private generation: number | undefined;

  constructor(readonly source: Source) {
    const { startNs, endNs, groups } = source.outline;
    const refresh = (): void => this.refresh();
    this.generation = source.generation;
    this.view = new Viewport(startNs, endNs);
    this.feed = new Feed(source, refresh);
    this.hovered = new Subject(source, refresh);
    this.selection = new Selection(source);
    this.selection.onChange.push(refresh);
    this.layout = this.fold([], groups);
    this.scroller.addEventListener("scroll", refresh);
    new ResizeObserver(refresh).observe(this.scroller);
    source.onChange?.(() => this.grow());
  }

  /** Redraws in the next frame. */
  refresh(): void {
    if (this.scheduled) return;
    setWorking(this, (this.scheduled = true));
    // Answers that are at hand arrive between the two callbacks, and so are in this frame's picture.
    requestAnimationFrame(() => this.ask());
    requestAnimationFrame(() => {
      setWorking(this, (this.scheduled = false));
      this.draw();
    });
  }

  hitAt(point: Point): Hit | undefined {
    return hitTest(this.scene(), point);
  }

  signpostAt({ x, y }: Point): Signpost | undefined {
    const down = y + this.scroller.scrollTop;
    return this.signposts.find(
      ({ left, top, width, height }) => x >= left && x <= left + width && down >= top && down <= top + height,
    );
  }

  fold(folded: Iterable<Group>, groups = this.layout.groups): Layout {
    this.layout = new Layout(groups, new Set(folded));
    this.sidebar.style.height = `${this.layout.height}px`;
    this.refresh();
    return this.layout;
  }

  toggle(group: Group): void {
    const folded = new Set(this.layout.folded);
    if (!folded.delete(group)) folded.add(group);
    this.fold(folded);
  }

  /** Selects a shape, and unfolds, scrolls and pans as far as it takes to see it. */
  goTo(shape: Shape): void {
    this.selection.select(shape);
    this.view.reveal(shape.startNs, shape.endNs);
    this.scrollTo(shape.track);
  }

  scrollTo(track: Track): void {
    const { scroller } = this;
    const group = this.layout.placeOf(track)?.group;
    if (group && this.layout.folded.has(group)) this.toggle(group);
    const place = this.layout.placeOf(track);
    if (place) {
      const least = place.top + place.height + ROW_MARGIN - scroller.clientHeight;
      scroller.scrollTop = clamp(scroller.scrollTop, least, place.top - GROUP_HEIGHT - ROW_MARGIN);
    }
    this.refresh();
  }

  private grow(): void {
    const earlier = this.layout;
    const { startNs, endNs, groups } = this.source.outline;
    this.view.setBounds(startNs, endNs);
    const folded = groups.filter((group) => [...earlier.folded].some((other) => alike(group, other)));
    const layout = this.fold(folded, groups);
    const isReread = this.generation !== this.source.generation;
    this.generation = this.source.generation;
    const selected = this.selection.stretch;
    if (selected && selected.startNs < startNs && selected.endNs <= startNs) this.selection.select();
    if (!isReread && layout.hasTracksOf(earlier)) this.feed.renew();
    else this.renumber((track) => layout.renumber(track, earlier), isReread);
    for (const listener of this.onGrow) listener();
  }

  private renumber(renumber: (track: Track) => Track | undefined, isReread: boolean): void {
    const { selection } = this;
    this.feed.renew(renumber);
    this.hovered.set(undefined);

    const { area } = selection;
    const { shape } = selection.event;
    if (area?.tracks) {
      const [first, last] = area.tracks.map(renumber);
      area.tracks = first === undefined || last === undefined ? undefined : [first, last];
    } else if (shape) {
      const track = renumber(shape.track);
      const linked = selection.event.details ? linkedTo(selection.event.details) : [];
      if (isReread || [shape, ...linked].some((other) => renumber(other.track) !== other.track)) {
        selection.select();
        if (track !== undefined) selection.selectAt(track, shape.startNs, shape.endNs);
      }
    }
  }

  private scene(): Scene {
    const { view, theme, layout, scroller, matches } = this;
    const { scrollTop, clientHeight: height } = scroller;
    view.width = Math.max(1, scroller.clientWidth - this.sidebar.offsetWidth);
    const bands = layout.bandsBetween(scrollTop, scrollTop + height);
    return { view, theme, layout, scrollTop, height, bands, matches, picture: this.feed.picture };
  }

  private ask(): void {
    const { layout, scrollTop, height } = this.scene();
    const wanted = (margin: number): Wanted =>
      layout.wantedBetween(scrollTop - margin, scrollTop + height + margin);
    this.feed.want(this.view, wanted(0), () => wanted(SCROLL_OVERSCAN));
  }

  private draw(): void {
    const { view, theme, pointer, selection, hovered } = this;
    const scene = this.scene();
    const ticks = ticksOf(view);
    const area = selection.draft ?? selection.area;
    const signpost = pointer && this.signpostAt(pointer);
    const hit = pointer && !signpost ? hitTest(scene, pointer) : undefined;
    const onSelected = hit?.shape !== undefined && sameShape(hit.shape, selection.event.shape);
    hovered.set(onSelected ? undefined : hit?.shape);

    drawAxis(view, ticks, theme, area);
    const context = clearCanvas(this.plot, view.width, scene.height);
    context.translate(0, -scene.scrollTop);
    const painter = new Painter(context, scene);
    for (const band of scene.bands) painter.band(band, ticks);
    if (area) drawArea(context, scene, area);
    if (hit?.reading && pointer) drawReading(context, scene, hit.band, hit.reading, pointer.x);
    const highlight = ({ shape, details }: Subject, colour: string, lineWidth: number): Signpost[] => {
      if (shape) painter.outline(shape, colour, lineWidth);
      if (!shape || !details) return [];
      const linked = linkedTo(details);
      if (linked.length === 1) for (const other of linked) painter.outline(other, colour, 1);
      return drawArrows(context, scene, shape, details, colour);
    };
    highlight(hovered, theme.get("muted"), 1.5);
    this.signposts = highlight(selection.event, theme.get("text"), 2);

    this.plot.classList.toggle("pointing", Boolean(signpost ?? hit?.shape));
    this.labels.update(scene);
    showTooltip(scene, onSelected ? undefined : hit, hovered.details, pointer);
    for (const listener of this.onDraw) listener();
  }
}

function drawArea(context: Context, { view, theme, layout, scrollTop, height }: Scene, area: Region): void {
  const [first, last] = area.tracks?.map((track) => layout.placeOf(track)) ?? [];
  const [top, bottom] = first && last ? [first.top, last.top + last.height] : [scrollTop, scrollTop + height];
  const [left, width] = extent(view, area);
  context.fillStyle = theme.get("gpu");
  context.globalAlpha = 0.16;
  context.fillRect(left, top, width, bottom - top);
  context.globalAlpha = 1;
  for (const x of [left, left + width]) context.fillRect(x, scrollTop, 1, height);
}
