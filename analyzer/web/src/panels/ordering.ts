// Which rows of a table are shown, and in which order.

import type { Cell, Row, Table } from "./insights";

export interface Sort {
  /** A column's, or "name". */
  key: string;
  descending: boolean;
}

/** The reports' own order. */
const DEFAULT: Sort = { key: "total_ns", descending: true };

/** From a link's "calls" or "-calls". */
export function parseSort(text: string | undefined, table: Table): Sort {
  const key = text?.replace(/^-/, "");
  if (key === undefined || !(key === "name" || table.columns.some((column) => column.key === key)))
    return DEFAULT;
  return { key, descending: key !== text };
}

export function sortText({ key, descending }: Sort): string | undefined {
  return key === DEFAULT.key && descending ? undefined : `${descending ? "-" : ""}${key}`;
}

/** "step 9" comes before "step 10". */
const collator = new Intl.Collator("en", { numeric: true });

/** Unknown values come last in either direction, and equal ones keep the report's order. */
export function sorted({ columns, rows }: Table, { key, descending }: Sort): Row[] {
  const at = columns.findIndex((column) => column.key === key);
  const value = (row: Row): Cell => (at < 0 ? (row.label ?? row.name) : (row.cells[at] ?? null));
  return [...rows].sort((first, second) => {
    const [a, b] = [value(first), value(second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`);
    return descending ? -order : order;
  });
}

const haystacks = new WeakMap<Row, string>();

/** The rows that have every word in their name or in a column of text, in any case. */
export function filtered(rows: Row[], text: string): Row[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  return rows.filter((row) => {
    const texts = (): unknown[] => [
      row.name,
      row.label,
      ...row.cells.filter((cell) => typeof cell === "string"),
    ];
    const haystack = haystacks.get(row) ?? texts().join("\n").toLowerCase();
    haystacks.set(row, haystack);
    return words.every((word) => haystack.includes(word));
  });
}
