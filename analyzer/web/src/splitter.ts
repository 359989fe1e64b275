// The handle that resizes the side panel or the drawer, by dragging or with the arrow keys.

import { clamp } from "./viewport";

const KEY_PIXELS = 32;
const MIN_SIZE = 120;
const MAX_SHARE = 0.75;

/** The pane lies to the right of a vertical handle, or below a horizontal one. */
export function attachSplitter(handle: HTMLElement, pane: HTMLElement): void {
  const vertical = handle.ariaOrientation === "vertical";
  const size = (): number => (vertical ? pane.offsetWidth : pane.offsetHeight);
  const resize = (wanted: number): void => {
    const whole = vertical ? innerWidth : innerHeight;
    const pixels = clamp(wanted, MIN_SIZE, whole * MAX_SHARE);
    pane.style.setProperty("--size", `${pixels}px`);
    handle.ariaValueNow = ((100 * pixels) / whole).toFixed(0);
  };
  handle.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const { right, bottom } = pane.getBoundingClientRect();
    resize(vertical ? right - event.clientX : bottom - event.clientY);
  });
  handle.addEventListener("keydown", (event) => {
    const index = (vertical ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (index < 0) return;
    event.preventDefault();
    event.stopPropagation();
    resize(size() + (index === 0 ? KEY_PIXELS : -KEY_PIXELS));
  });
}
