// Where groups, lanes, counters and tracks stand, in pixels from the top of the scrolled content.

import type { Wanted } from "./feed";
import { at, firstWhere } from "./search";
import type { Counter, Group, Lane, Track } from "./source";

export const GROUP_HEIGHT = 30;
const LANE_PADDING = 7;
export const MIN_LANE_HEIGHT = 46;
const TRACK_HEIGHT = 23;
const GPU_TRACK_HEIGHT = 32;

export interface Strip {
  top: number;
  height: number;
}

/** One of a group's lanes or counters; with neither, its heading. */
export interface Band extends Strip {
  group: Group;
  lane?: Lane;
  counter?: Counter;
}

export interface Row extends Strip {
  track: Track;
}

/** Where a track belongs. A folded group's tracks stand on its heading. */
export interface Place extends Row {
  group: Group;
  lane: Lane;
  /** Its position among all tracks, from the top. */
  order: number;
}

export class Layout {
  readonly height: number = 0;
  private readonly bands: Band[] = [];
  private readonly places: Place[] = [];
  private readonly byTrack = new Map<Track, Place>();

  constructor(
    readonly groups: Group[],
    readonly folded: ReadonlySet<Group>,
  ) {
    let top = 0;
    const add = (height: number, subject: Omit<Band, keyof Strip>): Band => {
      const band = { top, height, ...subject };
      this.bands.push(band);
      top += height;
      return band;
    };
    for (const group of groups) {
      const heading = add(GROUP_HEIGHT, { group });
      const open = !folded.has(group);
      for (const lane of group.lanes) {
        const height = Math.max(MIN_LANE_HEIGHT, lane.tracks.length * trackHeight(lane) + 2 * LANE_PADDING);
        const rows = open
          ? rowsOf(add(height, { group, lane }))
          : lane.tracks.map((track) => ({ ...heading, track }));
        for (const row of rows) this.places.push({ ...row, group, lane, order: this.places.length });
      }
      for (const counter of open ? group.counters : []) add(MIN_LANE_HEIGHT, { group, counter });
    }
    for (const place of this.places) this.byTrack.set(place.track, place);
    this.height = top;
  }

  placeOf(track: Track): Place | undefined {
    return this.byTrack.get(track);
  }

  bandsBetween(top: number, bottom: number): Band[] {
    return between(this.bands, top, bottom);
  }

  placesBetween(top: number, bottom: number): Place[] {
    return between(this.places, top, bottom);
  }

  /** From one track down to another; all of them by default. */
  placesOf(tracks?: [Track, Track]): Place[] {
    const [first, last] = tracks?.map((track) => this.placeOf(track)?.order) ?? [];
    return first === undefined || last === undefined ? this.places : this.places.slice(first, last + 1);
  }

  wantedBetween(top: number, bottom: number): Wanted {
    const bands = this.bandsBetween(top, bottom);
    const rows = bands.flatMap((band) => between(rowsOf(band), top, bottom));
    return {
      tracks: [...new Set([...bands.flatMap(pausesOf), ...rows.map((row) => row.track)])],
      counters: bands.flatMap((band) => band.counter?.id ?? []),
    };
  }

  hasTracksOf(other: Layout): boolean {
    const same = (place: Place, its: Place): boolean =>
      place.track === its.track && alike(place.lane, its.lane) && alike(place.group, its.group);
    return (
      this.places.length === other.places.length &&
      this.places.every((place) => same(place, at(other.places, place.order)))
    );
  }

  /** The number that a track of an earlier outline has in this one, by the names of its group and lane. */
  renumber(track: Track, earlier: Layout): Track | undefined {
    const place = earlier.placeOf(track);
    if (!place) return undefined;
    const lanes = this.groups.find((group) => alike(group, place.group))?.lanes;
    return lanes?.find((lane) => alike(lane, place.lane))?.tracks[place.lane.tracks.indexOf(track)];
  }
}

export function alike(one: Group | Lane, other: Group | Lane): boolean {
  return one.name === other.name && one.detail === other.detail;
}

/** Of strips in order, those that touch a stretch of pixels. */
export function between<T extends Strip>(strips: T[], top: number, bottom: number): T[] {
  const first = firstWhere(
    0,
    strips.length,
    (index) => at(strips, index).top + at(strips, index).height > top,
  );
  return strips.slice(
    first,
    firstWhere(first, strips.length, (index) => at(strips, index).top > bottom),
  );
}

function trackHeight(lane: Lane): number {
  return lane.gpu ? GPU_TRACK_HEIGHT : TRACK_HEIGHT;
}

export function rowsOf({ lane, top, height: bandHeight }: Band): Row[] {
  if (!lane) return [];
  const height = trackHeight(lane);
  const firstTop = top + Math.floor((bandHeight - lane.tracks.length * height) / 2);
  return lane.tracks.map((track, index) => ({ track, top: firstTop + index * height, height }));
}

export function isHeading({ lane, counter }: Band): boolean {
  return !lane && !counter;
}

/** The tracks that are shaded over a band. */
export function pausesOf({ group, lane }: Band): Track[] {
  return [...group.pauses, ...(lane?.pauses ?? [])];
}
