// The frame of the side panel: its width, and whether it is folded.

import { byId } from "./dom";
import * as link from "./link";
import { attachSplitter } from "./splitter";

/** In a narrower window the panel starts folded. */
const MIN_WINDOW_WIDTH = 1100;

/** The panel takes no room while it is empty. */
export function attachAside(): HTMLElement {
  const [aside, button] = [byId("panels"), byId("fold-panels")];
  const apply = (): void => {
    const state = link.get("side");
    aside.hidden = state === "closed" || (state !== "open" && innerWidth < MIN_WINDOW_WIDTH);
    button.ariaExpanded = String(!aside.hidden);
  };
  button.addEventListener("click", () => {
    link.set("side", aside.hidden ? "open" : "closed");
    apply();
  });
  link.onChange(apply);
  apply();
  attachSplitter(byId("panels-splitter"), aside);
  return aside;
}
