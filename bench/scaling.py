"""Whether time and memory grow faster than the events, at ten times the size."""

from collections.abc import Iterator
from statistics import median

from output import MANY_CALLS
from reading import DISPATCHES, report, trace_of
from runs import Bench, Case, Tool
from table import Row, duration, figures, share, size

USUAL_KERNELS = 10_000


def compare(bench: Bench, measure: str, runs: dict[int, str]) -> Iterator[Row]:
    for what, figure, unit in [("time", "whole_ns", duration), ("peak memory", "peak_bytes", size)]:
        samples = {f"{events:,}": bench.of(name, figure) for events, name in runs.items()}
        small, large = map(median, samples.values())
        yield Row(
            f"{measure}: {what}",
            figures(samples, unit),
            "",
            share(large, small, "the smaller"),
            "at most 10 ×",
            large <= 10 * small,
        )


def scaling(bench: Bench) -> Iterator[Row]:
    for what, mode, usual in [("calls", "api", MANY_CALLS // 10), ("kernels", "kernels", USUAL_KERNELS)]:
        few = bench.scaled(usual)
        cases = [Case(Tool.ROCTAPE, mode, count) for count in (few, 10 * few)]
        bench.interleave(cases, bench.long_rounds)
        yield from compare(
            bench, f"Recording ten times the {what}", {case.count: str(case) for case in cases}
        )

    rows = bench.scaled(DISPATCHES // 10)
    names = {count: f"report on {count}" for count in (rows, 10 * rows)}
    for _ in range(1 + bench.long_rounds):
        for count, name in names.items():
            report(bench, name, trace_of(count), count)
    for name in names.values():
        del bench.samples[name][0]  # It filled the page cache.
    yield from compare(bench, "Reading ten times the dispatches", names)
