"""The time that each tool adds to a call, a range and a launch."""

from collections.abc import Iterator, Sequence
from statistics import median

from runs import Bench, Case, Tool
from table import Row, added, duration, figures, share


def timed(bench: Bench, cases: Sequence[Case]) -> dict[Tool, float]:
    bench.interleave(cases, bench.long_rounds if cases[0].mode == "names" else bench.rounds)
    return {case.tool: median(bench.of(case, "iteration_ns")) for case in cases}


def shown(bench: Bench, cases: Sequence[Case], *tools: Tool) -> str:
    return figures(
        {case.tool.value: bench.of(case, "iteration_ns") for case in cases if case.tool in tools}, duration
    )


def calls(bench: Bench) -> Iterator[Row]:
    recording = [Tool.NONE, Tool.PROBE, Tool.CSV, Tool.ROCTAPE]
    for measure, mode, threads, factor in [
        ("A HIP call", "api", 1, 20),
        ("A HIP call, two threads", "api", 2, 20),
        ("A roctx push and pop", "ranges", 1, 6),
        ("A push and pop of a new name", "names", 1, 6),
        ("A push and pop of a new name, two threads", "names", 2, None),
    ]:
        # rocprofv3 takes seconds to write even these. The others run four times as long: far past
        # what a ring holds, so that the collector's work is in the figure.
        count = bench.scaled((250_000 if mode == "names" else 500_000) // threads)
        tools = recording + [Tool.PAUSED] * (mode != "names")
        cases = [Case(tool, mode, count if tool is Tool.CSV else 4 * count, threads) for tool in tools]
        times = timed(bench, cases)
        cost = {tool: time - times[Tool.NONE] for tool, time in times.items()}
        ours, theirs = cost[Tool.ROCTAPE], cost[Tool.CSV]
        ratio = share(ours, theirs, "what rocprofv3 adds")
        row = Row(measure, shown(bench, cases, *recording), added(ours, duration), ratio)
        if factor:
            row.target, row.met = f"at most 1/{factor}", ours * factor <= theirs
        yield row
        if threads == 1:
            yield background(bench, measure, cases)
        if Tool.PAUSED in cost:
            ours, theirs = cost[Tool.PAUSED], cost[Tool.PROBE]
            paused = shown(bench, cases, Tool.NONE, Tool.PROBE, Tool.PAUSED)
            row = Row(
                f"{measure}, paused",
                paused,
                added(ours, duration),
                share(ours, theirs, "what the probe adds"),
            )
            if mode == "api":
                row.target, row.met = "at most 1/2", ours * 2 <= theirs
            yield row


def background(bench: Bench, measure: str, cases: Sequence[Case]) -> Row:
    """The CPU time of threads that are not the program's: for roctape, its collector and writer."""
    used = {c.tool.value: bench.of(c, "background_ns") for c in cases if c.tool in (Tool.NONE, Tool.ROCTAPE)}
    bare, ours = map(median, used.values())
    return Row(f"{measure}: the collector's CPU time", figures(used, duration), added(ours - bare, duration))


def is_inconclusive(ours: Sequence[float], theirs: Sequence[float], limit: float) -> bool:
    """Whether the spread exceeds the margin, so that other rounds would have given the other verdict."""
    return min(ours) <= limit * max(theirs) and max(ours) > limit * min(theirs)


def launches(bench: Bench) -> Iterator[Row]:
    recording = [Tool.NONE, Tool.PROBE, Tool.CSV, Tool.ROCTAPE]
    for measure, mode, count in [
        ("A kernel launch", "kernels", 10_000),
        ("A replay of 100 kernels", "graph", 100),
    ]:
        cases = [Case(tool, mode, bench.scaled(count)) for tool in [*recording, Tool.PAUSED]]
        times = timed(bench, cases)
        ours, paused, probe, bare = (
            times[tool] for tool in (Tool.ROCTAPE, Tool.PAUSED, Tool.PROBE, Tool.NONE)
        )
        rounds = {case.tool: bench.of(case, "iteration_ns") for case in cases}
        unsure = is_inconclusive(rounds[Tool.ROCTAPE], rounds[Tool.PROBE], 1.05)
        yield Row(
            measure,
            shown(bench, cases, *recording),
            added(ours - bare, duration),
            share(ours, probe, "the probe"),
            "at most 1.05 ×; `instructions` decides",
            None if unsure else ours <= 1.05 * probe,
            unsure,
        )
        yield Row(
            f"{measure}, paused",
            shown(bench, cases, Tool.NONE, Tool.PAUSED),
            added(paused - bare, duration),
            share(paused, probe, "the probe"),
        )
