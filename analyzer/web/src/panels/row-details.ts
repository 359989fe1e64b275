// The sheet under a table that describes the chosen row.

import { element } from "../dom";
import { drawHistogram } from "./histogram";
import type { Row, Table } from "./insights";
import { counted, formatCell, formatDuration } from "./numbers";
import { button, facts, icon, iconButton, swatch } from "./parts";

export interface Subject {
  table: Table;
  row: Row;
  colour: string;
  width: number;
  find: () => void;
  close: () => void;
}

export function describeRow({ table, row, colour, width, find, close }: Subject): HTMLElement[] {
  const cell = (key: string): number | undefined => {
    const value = row.cells[table.columns.findIndex((column) => column.key === key)];
    return typeof value === "number" ? value : undefined;
  };
  const duration = (key: string): string => formatCell(cell(key), "duration");
  const heading = element("h3", "", row.label ?? row.name);
  heading.title = row.name;
  const parts = [
    element("div", "p-sheet-head", swatch(colour), heading, iconButton("close", "Close", close)),
  ];
  if (row.label !== undefined) parts.push(element("p", "p-full-name", row.name));

  const family = table.families[row.family ?? -1];
  const histogram = row.histogram ?? family?.histogram;
  let caption =
    cell("min_ns") === undefined ? "No duration was recorded" : `One duration: ${duration("min_ns")}`;
  if (histogram) {
    const count = histogram.bins.reduce((sum, [, , inBin]) => sum + inBin, 0);
    const [median = "", p90 = "", p99 = ""] = histogram.percentilesNs.map(
      (ns) => `${histogram.approximate ? "~" : ""}${formatDuration(ns)}`,
    );
    const percentiles: [string, string][] = [
      ["Median", median],
      ["p90", p90],
      ["p99", p99],
    ];
    const events = family ? "ranges" : "calls";
    const ownNs = family && cell("total_ns");
    parts.push(
      drawHistogram({ histogram, width, colour, events, ownNs }),
      facts(
        family
          ? [["This", duration("total_ns")], ...percentiles]
          : [["Min", duration("min_ns")], ...percentiles, ["Max", duration("max_ns")]],
      ),
    );
    caption = family
      ? `Among ${counted(count, events)} “${family.name}”`
      : `${counted(count, events)}, log scale`;
  }
  const finder = button("p-button", find, icon("search"), "Find in timeline");
  return [...parts, element("div", "p-sheet-foot", element("span", "", caption), finder)];
}
