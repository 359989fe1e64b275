// A flame graph's frames as a tree, and their places in a picture. Nothing here recurses: stacks can be deep.

import { at } from "../search";
import type { Flame, FlameName } from "./insights";

export interface Frame extends FlameName {
  /** With all that is inside it. */
  value: number;
  events: number;
  parent: Frame | undefined;
  children: Frame[];
}

/** From 0 to 1 across the picture. */
export interface Box {
  frame: Frame;
  row: number;
  left: number;
  width: number;
}

export function treeOf({ names, frames }: Flame): Frame {
  const root: Frame = { name: "All", look: "other", value: 0, events: 0, parent: undefined, children: [] };
  const open = [root];
  for (const [depth, name, value, events] of frames) {
    const parent = at(open, depth);
    const frame = { ...at(names, name), value, events, parent, children: [] };
    parent.children.push(frame);
    open[depth + 1] = frame;
    if (depth > 0) continue;
    root.value += value;
    root.events += events;
  }
  return root;
}

/** From the root to the frame. */
export function pathTo(frame: Frame): Frame[] {
  const path = [];
  for (let step: Frame | undefined = frame; step; step = step.parent) path.push(step);
  return path.reverse();
}

/** The frame of another tree that is nearest to this one's path. */
export function counterpart(frame: Frame, root: Frame): Frame {
  let found = root;
  for (const { name } of pathTo(frame).slice(1)) {
    const next = found.children.find((child) => child.name === name);
    if (!next) break;
    found = next;
  }
  return found;
}

/** `focus` across the top row, and under it what is at least `minWidth` wide. */
export function layOut(focus: Frame, minWidth: number): Box[] {
  const boxes = [{ frame: focus, row: 0, left: 0, width: 1 }];
  for (const parent of boxes) {
    let { left } = parent;
    for (const frame of parent.frame.children) {
      const width = frame.value / focus.value;
      if (width >= minWidth) boxes.push({ frame, row: parent.row + 1, left, width });
      left += width;
    }
  }
  return boxes;
}

/** The value of the frames that match. One inside another counts once. */
export function matchedValue(focus: Frame, matches: (frame: Frame) => boolean): number {
  let value = 0;
  const frames = [focus];
  for (const frame of frames) {
    if (matches(frame)) value += frame.value;
    else for (const child of frame.children) frames.push(child);
  }
  return value;
}
