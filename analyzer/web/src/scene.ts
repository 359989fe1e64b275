// What one picture shows, and what lies under the pointer in it.

import type { Picture } from "./feed";
import { type Band, type Layout, between, isHeading, pausesOf, rowsOf } from "./layout";
import { at, firstWhere } from "./search";
import type { Counter, Loss, Sample, Shape, Track } from "./source";
import type { Theme } from "./theme";
import type { Viewport } from "./viewport";

/** How far the pointer may miss something thin. */
const REACH = 5;

export interface Point {
  x: number;
  y: number;
}

export interface Scene {
  view: Viewport;
  theme: Theme;
  layout: Layout;
  scrollTop: number;
  height: number;
  bands: Band[];
  picture: Picture;
  /** While there is a search, whether a name is among what it finds. */
  matches?: (name: string) => boolean;
}

export interface Hit {
  band: Band;
  shape?: Shape;
  reading?: { counter: Counter; sample: Sample };
  losses?: Loss[];
}

/** A track's shapes from `left` to `right`, in pixels. */
export function shapesBetween({ view, picture }: Scene, track: Track, left: number, right: number): Shape[] {
  const shapes = picture.shapes.get(track) ?? [];
  const first = firstWhere(0, shapes.length, (index) => at(shapes, index).endNs >= view.time(left));
  return shapes.slice(
    first,
    firstWhere(first, shapes.length, (index) => at(shapes, index).startNs > view.time(right)),
  );
}

/** The point is relative to the canvas. */
export function hitTest(scene: Scene, { x, y }: Point): Hit | undefined {
  const { view, picture } = scene;
  const top = y + scene.scrollTop;
  const [band] = between(scene.bands, top, top);
  if (!band) return undefined;
  const nearest = (tracks: Track[]): Shape | undefined => {
    let [best, bestDistance]: [Shape | undefined, number] = [undefined, REACH];
    for (const shape of tracks.flatMap((track) => shapesBetween(scene, track, x - REACH, x + REACH))) {
      const distance = Math.max(0, view.x(shape.startNs) - x, x - view.x(shape.endNs));
      if (distance <= bestDistance) [best, bestDistance] = [shape, distance];
    }
    return best;
  };
  const event = nearest(between(rowsOf(band), top, top).map((row) => row.track));
  if (event) return { band, shape: event };
  const reach = isHeading(band) ? 2 * REACH : REACH;
  const losses = band.group.losses.filter((loss) => Math.abs(view.x(view.within(loss.timeNs)) - x) <= reach);
  if (losses.length > 0) return { band, losses };
  const { counter } = band;
  const sample = counter && picture.samples.get(counter.id)?.findLast(({ timeNs }) => timeNs <= view.time(x));
  if (sample) return { band, reading: { counter, sample } };
  const pause = nearest(pausesOf(band));
  return pause && { band, shape: pause };
}

export function sameShape(one: Shape | undefined, other: Shape | undefined): boolean {
  return (
    one?.track === other?.track &&
    one?.startNs === other?.startNs &&
    one?.endNs === other?.endNs &&
    one?.events === other?.events &&
    one?.name === other?.name
  );
}
