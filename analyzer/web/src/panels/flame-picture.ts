// Draws a flame graph as SVG that needs no style sheet, for the page and for a file alike.

import type { Paint } from "../theme";
import { type Box, type Frame, layOut } from "./flame-tree";
import { shape } from "./parts";

const ROW_HEIGHT = 26;
const FONT_SIZE = 11.5;
const PADDING = 5;
const MIN_FRAME_WIDTH = 0.75;
const MIN_LABEL_WIDTH = 24;
const FILE_WIDTH = 1200;
const FILE_MARGIN = 20;
const FILE_HEADING = 58;

export interface Drawing {
  focus: Frame;
  paint(frame: Frame): Paint;
  /** A frame's value and share, in words. */
  amount(frame: Frame): string;
  /** While there is a search. */
  matches: ((frame: Frame) => boolean) | undefined;
}

const variable = (name: string): string => getComputedStyle(document.documentElement).getPropertyValue(name);

/** Each frame's group has its box's position in `data-index`. */
export function drawFlame(
  drawing: Drawing,
  width: number,
): { svg: SVGElement; boxes: Box[]; height: number } {
  const boxes = layOut(drawing.focus, MIN_FRAME_WIDTH / width);
  const height = ((boxes.at(-1)?.row ?? 0) + 1) * ROW_HEIGHT;
  const font = variable("--font");
  const ruler = scratch();
  ruler.font = `${FONT_SIZE}px ${font}`;
  const svg = shape("svg", { width, height, "font-family": font, "font-size": FONT_SIZE });
  boxes.forEach(({ frame, row, left, width: share }, index) => {
    const [x, y, across] = [left * width, row * ROW_HEIGHT, share * width];
    const { fill, text } = drawing.paint(frame);
    const gap = Math.min(1, across / 4);
    const place = { x, y, width: across - gap, height: ROW_HEIGHT - 2, rx: Math.min(3, across / 4) };
    const group = shape("g", { "data-index": index }, shape("rect", { ...place, fill: hex(fill) }));
    if (drawing.matches?.(frame) === false) group.setAttribute("opacity", "0.4");
    if (across >= MIN_LABEL_WIDTH) {
      const [label, amount] = [legible(frame.label ?? frame.name), drawing.amount(frame)];
      const [room, ink] = [across - 2 * PADDING, { y: y + 16, fill: hex(text) }];
      group.append(shape("text", { x: x + PADDING, ...ink }, fitted(ruler, label, room)));
      if (label.length < 200 && ruler.measureText(`${label}    ${amount}`).width < room) {
        const right = { x: x + across - PADDING - 1, "text-anchor": "end", opacity: 0.72 };
        group.append(shape("text", { ...right, ...ink }, amount));
      }
    }
    svg.append(group);
  });
  return { svg, boxes, height };
}

/** The picture with a heading, and with each frame's full name as its tooltip. */
export function flameFile(drawing: Drawing, title: string, subtitle: string): Blob {
  const { svg, boxes, height: inner } = drawFlame(drawing, FILE_WIDTH - 2 * FILE_MARGIN);
  boxes.forEach(({ frame }, index) => {
    const group = svg.children[index];
    group?.removeAttribute("data-index");
    group?.prepend(shape("title", {}, `${legible(frame.name)}\n${drawing.amount(frame)}`));
  });
  svg.setAttribute("x", String(FILE_MARGIN));
  svg.setAttribute("y", String(FILE_HEADING + 8));
  const [width, height] = [FILE_WIDTH, FILE_HEADING + 8 + inner + FILE_MARGIN];
  const line = (text: string, y: number, size: number, colour: string, weight: number): SVGElement => {
    const look = { "font-size": size, "font-weight": weight, fill: hex(variable(colour)) };
    return shape("text", { x: FILE_MARGIN, y, ...look }, legible(text));
  };
  const file = shape(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": variable("--font") },
    shape("rect", { width, height, fill: hex(variable("--background")) }),
    line(title, 32, 16, "--text", 600),
    line(subtitle, 51, 12, "--muted", 400),
    svg,
  );
  return new Blob([new XMLSerializer().serializeToString(file)], { type: "image/svg+xml" });
}

/** XML has no way to write most control characters, or half of a surrogate pair. */
function legible(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd");
}

function fitted(ruler: CanvasRenderingContext2D, text: string, room: number): string {
  // No character that takes room is narrower than two pixels.
  const characters = Array.from(text.slice(0, room));
  if (text.length <= room / 2 && ruler.measureText(text).width <= room) return text;
  let [fits, fails] = [0, characters.length];
  while (fails - fits > 1) {
    const middle = (fits + fails) >> 1;
    if (ruler.measureText(`${characters.slice(0, middle).join("")}…`).width <= room) fits = middle;
    else fails = middle;
  }
  return fits < 2 ? "" : `${characters.slice(0, fits).join("")}…`;
}

let context: CanvasRenderingContext2D | null = null;

function scratch(): CanvasRenderingContext2D {
  context ??= document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}

const hexes = new Map<string, string>();

/** Programs for slides do not know `oklch()`. */
function hex(colour: string): string {
  let found = hexes.get(colour);
  if (!found) {
    const pen = scratch();
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const channels = Array.from(pen.getImageData(0, 0, 1, 1).data.slice(0, 3));
    hexes.set(colour, (found = `#${channels.map((it) => it.toString(16).padStart(2, "0")).join("")}`));
  }
  return found;
}
