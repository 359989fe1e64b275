// Where groups, lanes and tracks stand, in pixels from the top of the scrolled content.

import { at, firstWhere } from "./search";
import type { Group, Lane, Track } from "./source";

const GROUP_HEIGHT = 30;
const LANE_PADDING = 7;
const MIN_LANE_HEIGHT = 46;
const TRACK_HEIGHT = 23;
const GPU_TRACK_HEIGHT = 32;

/** A group's heading, or one of its lanes. */
export interface Band {
  top: number;
  height: number;
  group: Group;
  lane?: Lane;
}

export interface Row {
  track: Track;
  top: number;
  height: number;
}

function trackHeight(lane: Lane): number {
  return lane.gpu ? GPU_TRACK_HEIGHT : TRACK_HEIGHT;
}

export class Layout {
  readonly height: number = 0;
  private readonly bands: Band[] = [];

  constructor(
    groups: Group[],
    readonly collapsed: ReadonlySet<Group>,
  ) {
    for (const group of groups) {
      this.bands.push({ top: this.height, height: GROUP_HEIGHT, group });
      this.height += GROUP_HEIGHT;
      for (const lane of collapsed.has(group) ? [] : group.lanes) {
        const height = Math.max(MIN_LANE_HEIGHT, lane.tracks.length * trackHeight(lane) + 2 * LANE_PADDING);
        this.bands.push({ top: this.height, height, group, lane });
        this.height += height;
      }
    }
  }

  bandsBetween(top: number, bottom: number): Band[] {
    const { bands } = this;
    const first = firstWhere(
      0,
      bands.length,
      (index) => at(bands, index).top + at(bands, index).height > top,
    );
    return bands.slice(
      first,
      firstWhere(first, bands.length, (index) => at(bands, index).top > bottom),
    );
  }
}

export function rowsBetween(
  { lane, top: bandTop, height: bandHeight }: Band,
  top: number,
  bottom: number,
): Row[] {
  if (!lane) return [];
  const height = trackHeight(lane);
  const firstTop = bandTop + Math.floor((bandHeight - lane.tracks.length * height) / 2);
  return lane.tracks
    .map((track, index) => ({ track, top: firstTop + index * height, height }))
    .filter((row) => row.top + height > top && row.top <= bottom);
}

/** The tracks that are shaded over a band. */
export function pausesOf({ group, lane }: Band): Track[] {
  return lane ? [...group.pauses, ...lane.pauses] : [];
}
