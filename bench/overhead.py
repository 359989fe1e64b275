"""The time that each tool adds to a call, a range and a launch."""

from collections.abc import Iterator, Sequence
from statistics import median

from runs import Bench, Case, Tool
from table import Row, added, duration, figures, share


def timed(bench: Bench, cases: Sequence[Case]) -> dict[Tool, float]:
    bench.interleave(cases, bench.rounds)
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
    ]:
        # rocprofv3 takes seconds to write even these. The others run ten times as long: far past
        # what a ring holds, so that the collector's work is in the figure.
        count = bench.scaled(200_000 // threads)
        tools = recording + [Tool.PAUSED] * (threads == 1)
        cases = [Case(tool, mode, count if tool is Tool.CSV else 10 * count, threads) for tool in tools]
        times = timed(bench, cases)
        cost = {tool: time - times[Tool.NONE] for tool, time in times.items()}
        ours, theirs = cost[Tool.ROCTAPE], cost[Tool.CSV]
        ratio = share(ours, theirs, "what rocprofv3 adds")
        yield Row(
            measure,
            shown(bench, cases, *recording),
            added(ours, duration),
            ratio,
            f"at most 1/{factor}",
            ours * factor <= theirs,
        )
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
        yield Row(
            measure,
            shown(bench, cases, *recording),
            added(ours - bare, duration),
            share(ours, probe, "the probe"),
            "at most 1.05 ×",
            ours <= 1.05 * probe,
        )
        yield Row(
            f"{measure}, paused",
            shown(bench, cases, Tool.NONE, Tool.PAUSED),
            added(paused - bare, duration),
            share(paused, probe, "the probe"),
        )
