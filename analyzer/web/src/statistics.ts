// The sortable table of an area's events.

import { button, element } from "./dom";
import { STYLE_NAMES, swatch } from "./facts";
import { formatCount, formatRounded, formatTime } from "./format";
import type { Statistic, Style } from "./source";
import type { Theme } from "./theme";

const PAGE_ROWS = 200;

const COLUMNS = {
  Name: (row) => row.name,
  Kind: (row) => STYLE_NAMES[row.style],
  Count: (row) => row.events,
  Total: (row) => row.totalNs,
  Mean: (row) => row.totalNs / row.events,
  Min: (row) => row.minNs,
  Max: (row) => row.maxNs,
} satisfies Record<string, (row: Statistic) => string | number | null>;

type Column = keyof typeof COLUMNS;

function isText(column: Column): boolean {
  return column === "Name" || column === "Kind";
}

function duration(ns: number | null): HTMLElement {
  const cell = element("td", "", ns === null ? "unknown" : formatRounded(ns));
  if (ns !== null) cell.title = formatTime(ns);
  return cell;
}

/** The order is kept from one area to the next. */
export class StatisticsTable {
  private column: Column = "Total";
  private descending = true;
  private style: Style | undefined;
  private limit = PAGE_ROWS;

  constructor(
    private readonly theme: Theme,
    private readonly find: (text: string) => void,
  ) {}

  show(rows: Statistic[], note: HTMLElement): HTMLElement {
    const pane = element("div", "statistics");
    if (!rows.some((row) => row.style === this.style)) this.style = undefined;
    this.limit = PAGE_ROWS;
    const render = (): void => {
      const control = (className: string, text: string, act: () => void): HTMLElement =>
        button(className, text, (pressed) => {
          const index = [...pane.querySelectorAll("button")].indexOf(pressed);
          act();
          render();
          pane.querySelectorAll("button")[index]?.focus();
        });
      pane.replaceChildren(element("div", "scope", ...this.filters(rows, control), note));
      if (rows.length === 0) {
        pane.append(element("p", "waiting", "No event overlaps this area."));
        return;
      }
      const sorted = this.sorted(rows);
      const longestNs = sorted.reduce((most, row) => Math.max(most, row.totalNs), 1);
      const body = element(
        "tbody",
        "",
        ...sorted.slice(0, this.limit).map((row) => this.row(row, longestNs)),
      );
      pane.append(element("table", "", element("thead", "", this.headings(control)), body));
      const rest = sorted.length - this.limit;
      if (rest > 0)
        pane.append(
          control("link more", `Show more of the other ${formatCount(rest)} names`, () => (this.limit *= 4)),
        );
    };
    render();
    return pane;
  }

  private filters(rows: Statistic[], control: Control): HTMLElement[] {
    const styles = (Object.keys(STYLE_NAMES) as Style[]).filter((style) =>
      rows.some((row) => row.style === style),
    );
    return [undefined, ...(styles.length > 1 ? styles : [])].map((style) => {
      const events = rows.reduce((sum, row) => sum + (!style || row.style === style ? row.events : 0), 0);
      const chip = control(
        "chip",
        `${style ? STYLE_NAMES[style] : "All"} ${formatCount(events)}`,
        () => (this.style = style),
      );
      chip.ariaPressed = String(style === this.style);
      return chip;
    });
  }

  private headings(control: Control): HTMLElement {
    const cells = (Object.keys(COLUMNS) as Column[]).map((column) => {
      const sort = (): void => {
        this.descending = column === this.column ? !this.descending : !isText(column);
        this.column = column;
      };
      const cell = element("th", "", control("", column, sort));
      if (column === this.column) cell.ariaSort = this.descending ? "descending" : "ascending";
      if (column === "Total") cell.title = "An event that reaches into the area counts whole";
      return cell;
    });
    return element("tr", "", ...cells);
  }

  /** What is unknown comes last, either way. */
  private sorted(rows: Statistic[]): Statistic[] {
    const key: (row: Statistic) => string | number | null = COLUMNS[this.column];
    return rows
      .filter((row) => !this.style || row.style === this.style)
      .sort((one, other) => {
        const [left, right] = [key(one), key(other)];
        if (left === null || right === null) return Number(left === null) - Number(right === null);
        const order = typeof left === "string" ? left.localeCompare(String(right)) : left - Number(right);
        return this.descending ? -order : order;
      });
  }

  private row({ name, style, events, totalNs, minNs, maxNs }: Statistic, longestNs: number): HTMLElement {
    const title =
      name === null
        ? element("i", "", "Merged to keep the page small")
        : button("", name, () => this.find(name));
    if (name !== null) title.title = `Search for ${name}`;
    const total = duration(totalNs);
    total.style.setProperty("--share", `${(100 * totalNs) / longestNs}%`);
    return element(
      "tr",
      "",
      element(
        "td",
        "",
        element("div", "", swatch(this.theme.paint({ name: name ?? "", style }).fill), title),
      ),
      element("td", "", STYLE_NAMES[style]),
      element("td", "", formatCount(events)),
      total,
      ...[totalNs / events, minNs, maxNs].map(duration),
    );
  }
}

/** Makes a button that changes the table and draws it again. */
type Control = (className: string, text: string, act: () => void) => HTMLElement;
