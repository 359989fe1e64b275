// Named values in the URL's fragment, so that a link restores the view. The path and the query are left
// alone: a served page's token is there. Anyone can edit a link, so whoever reads a value checks it.

/** Browsers refuse a page that rewrites its address too often. */
const WRITE_DELAY_MS = 400;

let values = parse();
let timer: number | undefined;

function parse(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

export function get(name: string): string | undefined {
  return values.get(name) ?? undefined;
}

/** An empty or undefined value is left out of the link. */
export function set(name: string, value: string | undefined): void {
  if ((value ?? "") === (get(name) ?? "")) return;
  if (value) values.set(name, value);
  else values.delete(name);
  timer ??= window.setTimeout(() => {
    timer = undefined;
    history.replaceState(null, "", href());
  }, WRITE_DELAY_MS);
}

/** The link to what the page shows now. */
export function href(): string {
  const url = new URL(location.href);
  url.hash = values.toString().replaceAll("%2C", ",");
  return url.href;
}

/** Called when the user goes to another link into this page. */
export function onChange(listener: () => void): void {
  addEventListener("hashchange", listener);
}

onChange(() => (values = parse()));
