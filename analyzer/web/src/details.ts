// The drawer's account of one event, and the ends of its arrows.

import { linkedTo } from "./arrows";
import { button, copyOnClick, element } from "./dom";
import { type Fact, factList, factsOf, signatureOf, swatch } from "./facts";
import { formatCount, formatRounded } from "./format";
import type { Details, Shape } from "./source";
import type { Timeline } from "./timeline";

export function describeEvent(timeline: Timeline, shape: Shape, details?: Details): HTMLElement[] {
  const place = timeline.layout.placeOf(shape.track);
  const where: Fact[] = place
    ? [["Lane", [place.group.name, place.lane.detail, place.lane.name].filter(Boolean).join(" · ")]]
    : [];
  const about = element("div", "about", factList([...factsOf(shape, details), ...where]));
  if (!details) about.append(element("p", "waiting", "Loading the details…"));
  if (shape.events === 1) {
    const name = signatureOf(details) ?? shape.name;
    about.prepend(
      element(
        "div",
        "full-name",
        element("p", "code", name),
        copyOnClick(element("button", "outlined", "Copy name"), () => name),
      ),
    );
  }
  const links = details && linkedTo(details).length > 0 ? [linksOf(timeline, shape, details)] : [];
  return [element("div", "event", about, ...links)];
}

function linksOf(timeline: Timeline, shape: Shape, details: Details): HTMLElement {
  const others = linkedTo(details);
  const [title, key] = details.launch
    ? ["Launched by", "["]
    : [others.length > 1 ? `Launched (${formatCount(details.workCount)})` : "Launched", "]"];
  const links = others.map((other): HTMLElement => {
    const gapNs = other.startNs - shape.startNs;
    const gap = `${formatRounded(Math.abs(gapNs))} ${gapNs < 0 ? "earlier" : "later"}`;
    const lane = timeline.layout.placeOf(other.track)?.lane.name;
    const link = button("arrow-end", swatch(timeline.theme.paint(other).fill), () => timeline.goTo(other));
    link.append(element("b", "", other.name), element("span", "note", lane ? `${gap} · ${lane}` : gap));
    link.title = other.name;
    return link;
  });
  const unlisted = details.workCount - details.work.length;
  if (unlisted > 0) links.splice(-1, 0, element("p", "note", `${formatCount(unlisted)} more, and last:`));
  return element("div", "links", element("h3", "", title, " ", element("kbd", "", key)), ...links);
}
