// Numbers as `roctape report` prints them (collector/src/units.rs), so that the two can be read side by side.

import { formatCount, formatTime } from "../format";
import type { Cell, Column, Stretch } from "./insights";

const UNKNOWN = "–";

export function formatDuration(ns: number): string {
  let value = Math.round(ns);
  if (value < 1000) return `${value} ns`;
  let unit = "";
  for (unit of ["µs", "ms", "s"]) if ((value /= 1000) < 999.5) break;
  return `${value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

export function formatPercent(percent: number): string {
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return percent >= 99.95 && percent < 100 ? ">99.9%" : `${percent.toFixed(1)}%`;
}

export function formatCell(cell: Cell | undefined, unit: Column["unit"]): string {
  if (typeof cell !== "number") return cell ?? UNKNOWN;
  return unit === "duration"
    ? formatDuration(cell)
    : unit === "percent"
      ? formatPercent(cell)
      : formatCount(cell);
}

/** "1 kernel", from a plural that ends in s. */
export function counted(count: number, plural: string): string {
  return `${formatCount(count)} ${count === 1 ? plural.slice(0, -1) : plural}`;
}

export function formatStretch({ startNs, endNs }: Stretch): string {
  const stepNs = (endNs - startNs) / 100;
  return `${formatTime(startNs, stepNs, endNs)} to ${formatTime(endNs, stepNs)}`;
}
