// The table of kernels or ranges. Only the rows on the screen are in the document.

import { element } from "../dom";
import { formatCount } from "../format";
import * as link from "../link";
import type { Column, Row, Scope, Table } from "./insights";
import { counted, formatCell, formatDuration } from "./numbers";
import { filtered, parseSort, type Sort, sorted, sortText } from "./ordering";
import type { Context, View } from "./pane";
import { bar, button, onResize, searchBox, swatch } from "./parts";
import { describeRow } from "./row-details";
import { attachTip, indexAt, naming } from "./tip";

/** In a narrower panel, a name has a line of its own over its numbers. */
const MIN_ONE_LINE_WIDTH = 760;
const ONE_LINE_HEIGHT = 32;
const TWO_LINE_HEIGHT = 53;
const NAME_WIDTH = 450;
const MIN_CELL_WIDTH = 70;
/** Left and right of the cells of a two-line row. */
const [ROW_INSET, ROW_PADDING] = [6, 14];
const SPARE_ROWS = 6;
const SHEET_PADDING = 14;

export class TableView implements View<Table> {
  readonly body = element("div", "p-table");
  private readonly search = searchBox("Filter by name", () => {
    link.set(`${this.about}-filter`, this.search.input.value);
    this.grid.scrollTop = 0;
    this.refilter();
  });
  private readonly summary = element("span", "p-summary");
  private readonly head = element("div", "p-row p-head");
  private readonly lines = element("div", "p-lines");
  private readonly grid = element("div", "p-grid", this.head, this.lines);
  private readonly noMatch = element("p", "p-no-match", "No name matches the filter.");
  private readonly cap = element("p", "p-cap");
  private readonly sheet = element("div", "p-sheet");
  private table: Table | undefined;
  private columns: (Column & { at: number })[] = [];
  private inOrder: Row[] = [];
  private rows: Row[] = [];
  /** The column that the bars show, and its greatest value. */
  private bars = { at: 0, most: 1 };
  private chosen: Row | undefined;
  private rowHeight = TWO_LINE_HEIGHT;

  constructor(
    private readonly context: Context,
    private readonly about: "kernels" | "ranges",
  ) {
    const tools = element("div", "p-tools", this.search.box, this.summary);
    this.body.append(tools, this.grid, this.cap, this.sheet);
    this.grid.append(this.noMatch);
    [this.grid.role, this.head.role, this.lines.role] = ["grid", "row", "rowgroup"];
    this.grid.ariaLabel = about;
    this.grid.tabIndex = 0;
    this.grid.addEventListener("scroll", () => this.drawRows());
    this.grid.addEventListener("keydown", (event) => this.onKey(event));
    this.attachClicks();
    attachTip(this.grid, (target) => {
      const row = target.closest(".p-name") && this.rows[indexAt(target)];
      return row ? naming(row) : undefined;
    });
    onResize(this.body, () => this.choose(this.chosen));
  }

  ask(scope: Scope): Promise<Table> {
    return this.context.insights.table(this.about, scope);
  }

  show(table: Table): boolean {
    const { columns, rows, rowCount } = (this.table = table);
    this.columns = columns
      .map((column, at) => ({ ...column, at }))
      .filter(({ unit, at }) => unit !== "text" || rows.some((row) => row.cells[at] !== null));
    const counts = this.columns.filter(({ unit }) => unit === "count");
    const most = rows.reduce(
      (most, { cells }) => Math.max(most, ...counts.map(({ at }) => Number(cells[at]))),
      0,
    );
    this.grid.style.setProperty("--count-width", `${formatCount(most).length + 1}ch`);
    this.cap.hidden = rows.length === rowCount;
    this.cap.textContent =
      `These are the ${formatCount(rows.length)} of ${counted(rowCount, "names")} with the most time. ` +
      `“roctape report ${this.about}” lists all.`;
    this.chosen = rows.find((row) => row.name === this.chosen?.name);
    this.redraw();
    return rowCount > 0;
  }

  redraw(): void {
    if (!this.table) return;
    const { columns, rows } = this.table;
    const sort = parseSort(link.get(`${this.about}-sort`), this.table);
    this.search.input.value = link.get(`${this.about}-filter`) ?? "";
    this.inOrder = sorted(this.table, sort);
    const at = Math.max(
      0,
      columns.findIndex(({ key, unit }) => key === sort.key && unit !== "text"),
    );
    this.bars = { at, most: rows.reduce((most, row) => Math.max(most, Number(row.cells[at])), 0) };
    const name: Column = { key: "name", title: this.about === "kernels" ? "Kernel" : "Range", unit: "text" };
    this.head.replaceChildren(...[name, ...this.columns].map((column) => this.heading(column, sort)));
    this.refilter();
  }

  /** A first click opens the sheet, which may move another row or itself under the second. */
  private attachClicks(): void {
    let clicked: Row | undefined;
    this.lines.addEventListener("click", ({ target }) => this.choose((clicked = this.rows[indexAt(target)])));
    const onPress = (event: MouseEvent): void => {
      if (event.detail < 2) clicked = undefined;
      if (!clicked) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.type === "mousedown" && event.detail === 2) this.find(clicked);
    };
    for (const type of ["mousedown", "click"] as const)
      this.body.addEventListener(type, onPress, { capture: true });
  }

  private heading({ key, title, unit }: Column, sort: Sort): HTMLElement {
    const onClick = (): void => {
      const descending = key === sort.key ? !sort.descending : unit !== "text";
      link.set(`${this.about}-sort`, sortText({ key, descending }));
      this.grid.scrollTop = 0;
      this.redraw();
      this.head.querySelector<HTMLElement>("[aria-sort] button")?.focus();
    };
    const cell = element("div", key === "name" ? "p-name" : `p-cell p-${unit}`, button("", onClick, title));
    cell.role = "columnheader";
    if (key === sort.key) cell.ariaSort = sort.descending ? "descending" : "ascending";
    return cell;
  }

  private refilter(): void {
    this.rows = filtered(this.inOrder, this.search.input.value);
    const part = this.rows.length < this.inOrder.length ? `${formatCount(this.rows.length)} of ` : "";
    // Ranges nest, so their times do not add up.
    const totalNs = this.rows.reduce((sum, row) => sum + Number(row.cells[0]), 0);
    const total = this.about === "kernels" && totalNs > 0 ? ` · ${formatDuration(totalNs)}` : "";
    this.summary.textContent = `${part}${counted(this.inOrder.length, "names")}${total}`;
    this.noMatch.hidden = this.rows.length > 0;
    this.grid.ariaRowCount = String(this.rows.length + 1);
    this.choose(this.chosen);
  }

  private drawRows(): void {
    const isNarrow = this.body.clientWidth < MIN_ONE_LINE_WIDTH;
    this.grid.classList.toggle("p-two-lines", isNarrow);
    this.rowHeight = isNarrow ? TWO_LINE_HEIGHT : ONE_LINE_HEIGHT;
    this.grid.style.setProperty("--row-height", `${this.rowHeight}px`);
    this.lines.style.height = `${this.rows.length * this.rowHeight}px`;
    this.grid.style.setProperty("--seen-width", `${this.grid.clientWidth}px`);
    // Whole columns fill the width: a number that is cut off reads as another.
    const room = this.grid.clientWidth - (isNarrow ? ROW_INSET : NAME_WIDTH) - ROW_PADDING;
    const fitting = Math.max(1, Math.floor(room / MIN_CELL_WIDTH));
    this.grid.style.setProperty("--name-width", `${NAME_WIDTH}px`);
    this.grid.style.setProperty("--cell-width", `${room / fitting}px`);
    const first = Math.max(0, Math.floor(this.grid.scrollTop / this.rowHeight) - SPARE_ROWS);
    const count = Math.ceil(this.body.clientHeight / this.rowHeight) + 2 * SPARE_ROWS;
    const lines = this.rows.slice(first, first + count).map((row, offset) => this.line(row, first + offset));
    this.lines.style.paddingTop = `${first * this.rowHeight}px`;
    this.lines.replaceChildren(...lines);
  }

  private line(row: Row, index: number): HTMLElement {
    const colour = this.colour(row);
    const share = bar(Number(row.cells[this.bars.at]) / this.bars.most, colour);
    const name = element("div", "p-name", swatch(colour), element("span", "", row.label ?? row.name), share);
    const cells = this.columns.map(({ at, unit }) => {
      const className = `p-cell p-${unit}${at === this.bars.at ? " p-key" : ""}`;
      return element("div", className, formatCell(row.cells[at], unit));
    });
    for (const cell of [name, ...cells]) cell.role = "gridcell";
    const line = element("div", "p-row", name, ...cells);
    line.role = "row";
    line.ariaRowIndex = String(index + 2);
    line.ariaSelected = String(row === this.chosen);
    line.dataset.index = String(index);
    return line;
  }

  private colour(row: Row): string {
    return this.context.accent(this.about === "ranges" ? "range" : "kernel", row);
  }

  private find(row: Row): void {
    this.context.find(row.name.replace(/…$/, ""));
  }

  private choose(row: Row | undefined): void {
    const isNew = row !== this.chosen;
    this.chosen = row;
    this.sheet.hidden = !row;
    if (row && this.table) {
      const width = this.body.clientWidth - 2 * SHEET_PADDING;
      const actions = { find: () => this.find(row), close: () => this.choose(undefined) };
      if (width > 0) {
        this.sheet.replaceChildren(
          ...describeRow({ table: this.table, row, colour: this.colour(row), width, ...actions }),
        );
      }
      if (isNew) this.reveal(this.rows.indexOf(row));
    }
    this.drawRows();
  }

  private reveal(index: number): void {
    const top = index * this.rowHeight;
    const least = top + this.rowHeight + this.head.offsetHeight - this.grid.clientHeight;
    this.grid.scrollTop = Math.min(top, Math.max(least, this.grid.scrollTop));
  }

  private onKey(event: KeyboardEvent): void {
    if (event.target !== this.grid) return;
    const at = this.chosen ? this.rows.indexOf(this.chosen) : -1;
    const last = this.rows.length - 1;
    const moves: Record<string, number | undefined> = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      Home: 0,
      End: last,
    };
    const to = moves[event.key];
    if (to !== undefined) this.choose(this.rows[Math.max(0, Math.min(last, to))]);
    else if (event.key === "Enter" && this.chosen) this.find(this.chosen);
    else if (event.key === "Escape" && this.chosen) this.choose(undefined);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
