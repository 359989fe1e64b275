// The names beside the lanes. Only those on the screen are in the document.

import { element } from "./dom";
import type { Band, Layout } from "./layout";
import type { Group } from "./source";

export class Labels {
  /** Kept from one picture to the next, so that a label keeps the focus. */
  private shown = new Map<object, HTMLElement>();

  constructor(
    private readonly container: HTMLElement,
    private readonly onToggle: (group: Group) => void,
  ) {}

  update(layout: Layout, bands: Band[]): void {
    const wanted = new Map<object, HTMLElement>();
    let previous: HTMLElement | undefined;
    for (const band of bands) {
      const subject = band.lane ?? band.group;
      const label = this.shown.get(subject) ?? this.make(band);
      label.style.top = `${band.top}px`;
      label.style.height = `${band.height}px`;
      if (!band.lane) label.setAttribute("aria-expanded", String(!layout.collapsed.has(band.group)));
      if (!label.isConnected) {
        if (previous) previous.after(label);
        else this.container.prepend(label);
      }
      wanted.set(subject, (previous = label));
    }
    for (const [subject, label] of this.shown) if (!wanted.has(subject)) label.remove();
    this.shown = wanted;
  }

  private make({ group, lane }: Band): HTMLElement {
    const { name, detail } = lane ?? group;
    const label = element(lane ? "div" : "button", lane ? "lane" : "group", element("span", "name", name));
    label.title = `${name}\n${detail}`;
    if (lane) {
      label.classList.toggle("gpu", lane.gpu);
      label.append(element("span", "detail", detail));
    } else {
      label.addEventListener("click", () => this.onToggle(group));
    }
    return label;
  }
}
