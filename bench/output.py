"""How long each tool takes to start and to exit, and how much it writes."""

from collections.abc import Iterator
from statistics import median

from runs import Bench, Case, Tool
from table import Row, added, duration, figures, share, size

USUAL_CALLS = 500_000
MANY_CALLS = 50_000_000


def exit_time(bench: Bench) -> Iterator[Row]:
    few, many = bench.scaled(USUAL_CALLS), bench.scaled(MANY_CALLS)
    short = [Case(tool, "api", few) for tool in (Tool.NONE, Tool.PROBE, Tool.ROCTAPE)]
    long, peer = Case(Tool.ROCTAPE, "api", many), Case(Tool.ROCPD, "api", few)
    bench.interleave([*short, long, peer], 1)
    bench.interleave([*short, long], bench.long_rounds)
    bench.interleave(short, bench.rounds)

    starts = {case.tool.value: bench.of(case, "start_ns") for case in [*short, peer]}
    bare, _, ours, theirs = map(median, starts.values())
    yield Row(
        "Start-up",
        figures(starts, duration),
        added(ours - bare, duration),
        share(ours, theirs, "rocprofv3's"),
    )

    exits = {case.tool.value: bench.of(case, "exit_ns") for case in [*short, peer]}
    bare, _, ours, theirs = map(median, exits.values())
    yield Row(
        f"Exit after {few:,} calls",
        figures(exits, duration),
        added(ours - bare, duration),
        share(ours, theirs, "rocprofv3's"),
        "at most 1/100",
        ours * 100 <= theirs,
    )

    lates = bench.of(long, "exit_ns")
    late = median(lates)
    ratio = f"{share(late, theirs, f'rocprofv3 after {few:,}')}<br>{share(late, ours, 'the short run')}"
    met = late * 100 <= theirs and late <= 1.25 * ours
    yield Row(
        f"Exit after {many:,} calls",
        figures({"roctape": lates}, duration),
        added(late - bare, duration),
        ratio,
        "at most 1/100, and the same (at most 1.25 ×)",
        met,
    )


def trace_size(bench: Bench) -> Iterator[Row]:
    for mode, usual in [("api", USUAL_CALLS), ("kernels", 50_000)]:
        count = bench.scaled(usual)
        cases = [Case(tool, mode, count) for tool in (Tool.ROCPD, Tool.ROCTAPE)]
        bench.interleave(cases, 1)
        sizes = {case.tool.value: bench.of(case, "output_bytes") for case in cases}
        theirs, ours = map(median, sizes.values())
        yield Row(
            f"Trace size, `launches {mode} {count}`",
            figures(sizes, size),
            f"{size(ours / count)} an iteration",
            share(ours, theirs, "rocprofv3's"),
            "at most 1/20",
            ours * 20 <= theirs,
        )
