// Puts the timeline's parts together, on any source.

import { attachBookmark } from "./bookmark";
import { attachControls } from "./controls";
import { byId } from "./dom";
import { Drawer } from "./drawer";
import { Finder } from "./finder";
import { attachHeader } from "./header";
import { attachKeys } from "./keys";
import { type Navigator, navigatorOf } from "./navigator";
import { Overview } from "./overview";
import { retryFailed } from "./requests";
import type { Source } from "./source";
import { Timeline } from "./timeline";

export function showTimeline(source: Source): Navigator {
  const timeline = new Timeline(source);
  const finder = new Finder(timeline);
  const drawer = new Drawer(timeline, (text) => finder.find(text));
  new Overview(timeline);
  attachHeader(timeline);
  attachControls(timeline);
  attachKeys(timeline, finder, drawer);
  attachBookmark(timeline, finder);
  byId("retry").addEventListener("click", retryFailed);
  timeline.scroller.focus();
  return navigatorOf(timeline, finder);
}
