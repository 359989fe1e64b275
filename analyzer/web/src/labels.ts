// The names beside the lanes. Only those on the screen are in the document.

import { byId, element } from "./dom";
import { type Band, GROUP_HEIGHT, MIN_LANE_HEIGHT, isHeading } from "./layout";
import type { Scene } from "./scene";
import type { Group } from "./source";
import { clamp } from "./viewport";

export class Labels {
  /** Kept from one picture to the next, so that a label keeps the focus. */
  private shown = new Map<object, HTMLElement>();
  private pinned: Group | undefined;

  constructor(
    private readonly container: HTMLElement,
    private readonly onToggle: (group: Group) => void,
  ) {}

  update({ layout, bands, scrollTop }: Scene): void {
    const wanted = new Map<object, HTMLElement>();
    let previous: HTMLElement | undefined;
    for (const band of bands) {
      const subject = band.lane ?? band.counter ?? band.group;
      const label = this.shown.get(subject) ?? this.make(band);
      label.style.top = `${band.top}px`;
      label.style.height = `${band.height}px`;
      if (isHeading(band)) label.ariaExpanded = String(!layout.folded.has(band.group));
      // A tall lane's name stays in sight below the pinned heading.
      const covered = clamp(scrollTop + GROUP_HEIGHT - band.top, 0, band.height - MIN_LANE_HEIGHT);
      label.style.setProperty("--covered", `${covered}px`);
      if (!label.isConnected) {
        if (previous) previous.after(label);
        else this.container.prepend(label);
      }
      wanted.set(subject, (previous = label));
    }
    for (const [subject, label] of this.shown) if (!wanted.has(subject)) label.remove();
    this.shown = wanted;

    const [first, second] = bands;
    const headless =
      first && scrollTop > first.top - Number(!isHeading(first)) && first.group === second?.group;
    this.pin(headless ? first.group : undefined);
  }

  /** Names the process whose heading has scrolled away. */
  private pin(group: Group | undefined): void {
    if (group === this.pinned) return;
    this.pinned = group;
    byId("pinned").hidden = !group;
    if (group)
      byId("pinned").replaceChildren(element("b", "", group.name), element("span", "", group.detail));
  }

  private make(band: Band): HTMLElement {
    const { group, lane, counter } = band;
    const { name, detail } = lane ?? counter ?? group;
    const label = isHeading(band) ? element("button", "group") : element("div", counter ? "counter" : "lane");
    label.append(element("span", "name", name));
    label.title = `${name}\n${detail}`;
    if (isHeading(band)) {
      label.addEventListener("click", () => this.onToggle(group));
    } else {
      label.classList.toggle("gpu", lane?.gpu === true);
      label.append(element("span", "detail", detail));
    }
    return label;
  }
}
