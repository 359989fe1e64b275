"""The recorder's memory in the program, and what the SDK keeps for each kernel."""

from collections.abc import Iterator

from runs import GRAPH_NODES, Bench, Case, Tool
from table import Row, added, figures, size

LIMIT_BYTES = 32 << 20


def footprint(bench: Bench) -> Iterator[Row]:
    for count in (bench.scaled(500_000), bench.scaled(5_000_000)):
        cases = [Case(tool, "names", count, 2) for tool in (Tool.NONE, Tool.PROBE, Tool.ROCTAPE)]
        bench.interleave(cases, 1)
        peaks = {case.tool.value: bench.of(case, "peak_bytes") for case in cases}
        bare, probe, ours = map(max, peaks.values())
        # The probe peaks during start-up, far above us, which would hide what we add later. So the
        # limit must also hold at the work's end, and against no tool, where the SDK counts as ours.
        _, probe_at_end, ours_at_end = (max(bench.of(case, "resident_bytes")) for case in cases)
        at_peak, at_end = ours - probe, ours_at_end - probe_at_end
        ratio = f"{added(at_peak, size)} on the probe<br>{added(at_end, size)} at the work's end"
        yield Row(
            f"Peak memory, two threads, {count:,} new range names each",
            figures(peaks, size),
            added(ours - bare, size),
            ratio,
            f"at most {size(LIMIT_BYTES)} on either",
            max(at_peak, at_end, ours - bare) <= LIMIT_BYTES,
        )


def growth(bench: Bench) -> Iterator[Row]:
    for measure, mode, kernels, tools in [
        ("launched", "kernels", 1, [Tool.NONE, Tool.PROBE, Tool.ROCTAPE, Tool.PAUSED]),
        ("replayed", "graph", GRAPH_NODES, [Tool.NONE, Tool.PROBE, Tool.ROCTAPE]),
    ]:
        few = bench.scaled(30_000 // kernels)
        pairs = [(Case(tool, mode, few), Case(tool, mode, 4 * few)) for tool in tools]
        bench.interleave([case for pair in pairs for case in pair], 1)
        slopes = {}
        for short, long in pairs:
            grown = bench.of(long, "resident_bytes")[0] - bench.of(short, "resident_bytes")[0]
            slopes[short.tool.value] = [grown / (long.kernels - short.kernels)]
        [bare], [probe], [ours], *_ = slopes.values()
        lengths = f"from {few * kernels:,} to {4 * few * kernels:,}"
        yield Row(
            f"Memory kept per {measure} kernel, {lengths}",
            figures(slopes, size),
            added(ours - bare, size),
            f"{added(ours - probe, size)} on the probe",
        )


def memory(bench: Bench) -> Iterator[Row]:
    yield from footprint(bench)
    yield from growth(bench)
