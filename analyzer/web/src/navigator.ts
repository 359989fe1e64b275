// What the side panel may ask of the timeline.

import type { Finder } from "./finder";
import type { Style } from "./source";
import type { Paint } from "./theme";
import type { Timeline } from "./timeline";

export interface Navigator {
  /** Moves the view to a stretch of time. */
  show(startNs: number, endNs: number): void;
  /** Searches for names that contain the text, and selects the next match. */
  find(text: string): void;
  /** The stretch on the screen, in whole nanoseconds and within the outline's. */
  visible(): { startNs: number; endNs: number };
  /** Called in every frame in which that stretch has changed. */
  onMove(listener: () => void): void;
  /** The colours of such an event in the present theme. */
  paint(style: Style, name: string): Paint;
}

export function navigatorOf(timeline: Timeline, finder: Finder): Navigator {
  const { view } = timeline;
  return {
    show(startNs, endNs) {
      view.show(startNs, endNs);
      timeline.refresh();
    },
    find: (text) => finder.find(text),
    visible: () => view.visible(),
    paint: (style, name) => timeline.theme.paint({ style, name }),
    onMove(listener) {
      let last = JSON.stringify(view.visible());
      timeline.onDraw.push(() => {
        const now = JSON.stringify(view.visible());
        if (last !== (last = now)) listener();
      });
    },
  };
}
