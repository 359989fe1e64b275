"""Whether time and memory grow faster than the events, at ten times the size."""

from collections.abc import Iterator
from statistics import median

from output import MANY_CALLS
from reading import DISPATCHES, report, trace_of
from runs import Bench, Case, Tool
from table import Row, added, duration, figures, share, size

USUAL_KERNELS = 10_000
# Rounds differ by about this much.
NOISE = 1.25
MEMORY_NOISE_BYTES = 4 << 20
# The SDK's 60 bytes, and room for the spread of that figure.
BYTES_PER_KERNEL = 80


def samples_of(bench: Bench, runs: dict[int, str], figure: str) -> dict[str, list[float]]:
    return {f"{events:,}": bench.of(name, figure) for events, name in runs.items()}


def growth(measure: str, samples: dict[str, list[float]], limit: float) -> Row:
    small, large = map(median, samples.values())
    ratio = share(large, small, "the smaller")
    return Row(measure, figures(samples, duration), "", ratio, f"at most {limit:g} ×", large <= limit * small)


def memory_growth(measure: str, samples: dict[str, list[float]], limit_bytes: float) -> Row:
    small, large = map(median, samples.values())
    target = f"at most {added(limit_bytes, size)}"
    more = large - small
    return Row(measure, figures(samples, size), "", added(more, size), target, more <= limit_bytes)


def scaling(bench: Bench) -> Iterator[Row]:
    for what, mode, usual in [("calls", "api", MANY_CALLS // 10), ("kernels", "kernels", USUAL_KERNELS)]:
        few = bench.scaled(usual)
        small, large = (Case(Tool.ROCTAPE, mode, count, series="scaling") for count in (few, 10 * few))
        bench.interleave([small, large], bench.long_rounds)
        runs = {case.count: str(case) for case in (small, large)}
        measure = f"Recording ten times the {what}"
        yield growth(f"{measure}: time for each", samples_of(bench, runs, "iteration_ns"), NOISE)
        allowed = MEMORY_NOISE_BYTES + BYTES_PER_KERNEL * (large.kernels - small.kernels)
        yield memory_growth(f"{measure}: peak memory", samples_of(bench, runs, "peak_bytes"), allowed)

    rows = bench.scaled(DISPATCHES // 10)
    runs = {count: f"report on {count}" for count in (rows, 10 * rows)}
    for _ in range(1 + bench.long_rounds):
        for count, name in runs.items():
            report(bench, name, trace_of(count), count)
    for name in runs.values():
        del bench.samples[name][0]  # It filled the page cache.
    measure = "Reading ten times the dispatches"
    yield growth(f"{measure}: time", samples_of(bench, runs, "whole_ns"), 10 * NOISE)
    peaks = samples_of(bench, runs, "peak_bytes")
    yield memory_growth(f"{measure}: peak memory", peaks, 9 * median(next(iter(peaks.values()))))
