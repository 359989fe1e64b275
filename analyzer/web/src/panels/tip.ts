// The panel's card that follows the pointer.

import { element } from "../dom";
import type { Naming } from "./insights";

const GAP = 14;
const MARGIN = 8;
const MAX_NAME_LENGTH = 900;

/** A short name as a heading, over the full one if that differs. */
export function naming({ name, label = name }: Naming): HTMLElement[] {
  const cut = (text: string): string =>
    text.length > MAX_NAME_LENGTH ? `${text.slice(0, MAX_NAME_LENGTH)}…` : text;
  const heading = element("strong", "", cut(label));
  return label === name ? [heading] : [heading, element("p", "p-full-name", cut(name))];
}

let card: HTMLElement | undefined;

/** Over `area`, shows what `describe` says of the element under the pointer. */
export function attachTip(area: HTMLElement, describe: (target: Element) => Node[] | undefined): void {
  area.addEventListener("pointermove", ({ target, clientX, clientY }) => {
    const content = target instanceof Element ? describe(target) : undefined;
    if (!content) {
      hideTip();
      return;
    }
    card ??= document.body.appendChild(element("div", "p-tip"));
    card.role = "tooltip";
    card.replaceChildren(...content);
    card.hidden = false;
    const { width, height } = card.getBoundingClientRect();
    const x = Math.min(clientX + GAP, innerWidth - width - MARGIN);
    const y = clientY + GAP + height > innerHeight - MARGIN ? clientY - GAP - height : clientY + GAP;
    card.style.translate = `${Math.max(MARGIN, x)}px ${Math.max(MARGIN, y)}px`;
  });
  for (const event of ["pointerleave", "pointerdown", "scroll"]) area.addEventListener(event, hideTip);
}

export function hideTip(): void {
  if (card) card.hidden = true;
}

/** The number in `data-index` of the element or one around it. */
export function indexAt(target: EventTarget | null): number {
  const holder = target instanceof Element ? target.closest("[data-index]") : null;
  return holder ? Number(holder.getAttribute("data-index")) : -1;
}
