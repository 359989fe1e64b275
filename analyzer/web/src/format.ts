// Numbers as people read them.

const TIME_UNITS = [
  { name: "s", digits: 9 },
  { name: "ms", digits: 6 },
  { name: "µs", digits: 3 },
  { name: "ns", digits: 0 },
] as const;

type TimeUnit = (typeof TIME_UNITS)[number];

function unitOf(ns: number): TimeUnit {
  return TIME_UNITS.find((unit) => ns >= 10 ** unit.digits) ?? TIME_UNITS[3];
}

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

/** A time with every digit down to `stepNs`, in the unit that suits `scaleNs`: "1.234 567 ms". */
export function formatTime(ns: number, stepNs = 1, scaleNs = ns): string {
  const { name, digits } = unitOf(scaleNs);
  const text = Math.round(ns)
    .toFixed(0)
    .padStart(digits + 1, "0");
  const point = text.length - digits;
  const decimals = Math.max(0, digits - Math.floor(Math.log10(Math.max(1, stepNs))));
  const fraction = text.slice(point, point + decimals).replace(/\d{3}(?=\d)/g, "$&\u202f");
  return `${text.slice(0, point)}${fraction && "."}${fraction} ${name}`;
}

/** A duration to three digits or so: "1.23 ms". */
export function formatRounded(ns: number): string {
  const { name, digits } = unitOf(ns);
  const value = ns / 10 ** digits;
  return `${formatCount(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)))} ${name}`;
}

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const value = bytes / 1024 ** power;
  const rounded = `${formatCount(Number(value.toFixed(2)))} ${units[power] ?? ""}`;
  return Number.isInteger(value) ? rounded : `${rounded} (${formatCount(bytes)} bytes)`;
}

/** What follows a value, and whether it takes k, M and G. */
const READING_UNITS = {
  percent: ["%", false],
  celsius: [" °C", false],
  watts: ["W", true],
  hertz: ["Hz", true],
  "per-second": ["/s", true],
  "bytes-per-second": ["B/s", true],
} as const;

export type ReadingUnit = "count" | "bytes" | "number" | keyof typeof READING_UNITS;

/** A counter's value. */
export function formatReading(value: number, unit: ReadingUnit, brief = false): string {
  if (unit === "count" || unit === "number")
    return value.toLocaleString("en-US", Number.isInteger(value) ? {} : { maximumSignificantDigits: 6 });
  if (unit === "bytes") {
    const text = `${value < 0 ? "-" : ""}${formatBytes(Math.abs(value))}`;
    return brief ? text.replace(/ \(.*/, "") : text;
  }
  const [symbol, isScaled] = READING_UNITS[unit];
  const power = isScaled ? Math.min(4, Math.floor(Math.log10(Math.max(1, Math.abs(value))) / 3)) : 0;
  const prefix = isScaled ? ` ${["", "k", "M", "G", "T"][power] ?? ""}` : "";
  return `${formatCount(Number((value / 1000 ** power).toPrecision(3)))}${prefix}${symbol}`;
}
