// Small DOM helpers. Text enters the page only as text nodes, never as markup.

export function byId(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

export function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Clears a canvas at a size in CSS pixels, and scales its context to the screen's density. */
export function clearCanvas(canvas: HTMLElement, width: number, height: number): CanvasRenderingContext2D {
  const context = canvas instanceof HTMLCanvasElement && canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  const [deviceWidth, deviceHeight] = [
    Math.round(width * devicePixelRatio),
    Math.round(height * devicePixelRatio),
  ];
  if (canvas.width !== deviceWidth) canvas.width = deviceWidth;
  if (canvas.height !== deviceHeight) canvas.height = deviceHeight;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.textBaseline = "middle";
  // Any spacing turns ligatures off, which a canvas has no setting for.
  context.letterSpacing = "0.01px";
  return context;
}

export function button(
  className: string,
  content: Node | string,
  onClick: (pressed: HTMLButtonElement) => void,
): HTMLButtonElement {
  const made = element("button", className, content) as HTMLButtonElement;
  made.addEventListener("click", () => onClick(made));
  return made;
}

export function offsetIn(target: HTMLElement, event: MouseEvent): { x: number; y: number } {
  const { left, top } = target.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

const TOAST_MS = 1800;
let toastTimer: number | undefined;

export function copyOnClick(target: HTMLElement, text: () => string): HTMLElement {
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text());
    byId("toast").textContent = "Copied";
    clearTimeout(toastTimer);
    toastTimer = window.setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
  };
  // A page that comes over plain HTTP from another machine has no clipboard.
  target.addEventListener("click", () => void copy().catch(() => prompt("Copy this:", text())));
  return target;
}
