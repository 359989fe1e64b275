"""The table of results: figures with their spread, verdicts, and Markdown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

Unit = Callable[[float], str]


@dataclass
class Row:
    measure: str
    figures: str
    cost: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None
    # The samples lie on both sides of the target.
    inconclusive: bool = False


def in_units(value: float, units: Sequence[str], step: int) -> str:
    power = next((power for power in range(len(units)) if abs(value) < step ** (power + 1)), len(units) - 1)
    value /= step**power
    return f"{value:,.0f} {units[power]}" if abs(value) >= 100 else f"{value:.3g} {units[power]}"


def duration(ns: float) -> str:
    return in_units(ns, ["ns", "µs", "ms", "s"], 1000)


def size(count: float) -> str:
    return in_units(count, ["B", "KiB", "MiB", "GiB"], 1024)


def figures(samples: Mapping[str, Sequence[float]], unit: Unit) -> str:
    """Each median, with the least and the greatest sample."""

    def figure(values: Sequence[float]) -> str:
        spread = f" ({unit(min(values))} to {unit(max(values))})" if len(values) > 1 else ""
        return unit(median(values)) + spread

    return "<br>".join(f"{name}: {figure(values)}" for name, values in samples.items())


def added(value: float, unit: Unit) -> str:
    return ("+" if value >= 0 else "") + unit(value)


def share(ours: float, theirs: float, whose: str) -> str:
    if ours <= 0 or theirs <= 0:
        return "lost in the noise"
    return f"1/{theirs / ours:.1f} of {whose}" if 2 * ours < theirs else f"{ours / theirs:.2f} × {whose}"


def verdict(row: Row) -> str:
    return "inconclusive" if row.inconclusive else {None: "", True: "met", False: "**MISSED**"}[row.met]


def markdown(rows: Sequence[Row]) -> str:
    lines = [["Measure", "Figures", "Against no tool", "Ratio", "Target", "Result"], ["---"] * 6]
    lines += [[row.measure, row.figures, row.cost, row.ratio, row.target, verdict(row)] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
