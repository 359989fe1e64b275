"""User-space instructions per launch, by callgrind: the slope between two run lengths.

Left out: the kernel, the null GPU's thread, and the HSA runtime's own loops that spin on a signal,
whose length is a matter of timing. What those loops call is counted.
"""

import re
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from machine import CACHE, CORES
from process import BenchError
from runs import Bench, Case, Tool
from table import Row, added, figures, share

SPINNING = re.compile(r"Signal::Wait|timer::fast_clock")
TOOLS = (Tool.NONE, Tool.PROBE, Tool.ROCTAPE, Tool.PAUSED)
CALLGRIND = [
    "valgrind",
    "--tool=callgrind",
    # `launches` turns it on when its work begins.
    "--instr-atstart=no",
    "--separate-threads=yes",
    "--compress-strings=no",
    "--compress-pos=no",
    "--fair-sched=yes",
]


def count_thread(profile: str) -> int:
    if re.search(r"^fn=process_packets", profile, re.MULTILINE):
        return 0
    total, spinning, is_callee_cost = 0, False, False
    for line in profile.splitlines():
        if line.startswith("fn="):
            spinning = bool(SPINNING.search(line))
        elif line[:1].isdigit() and not spinning and not is_callee_cost:
            total += sum(map(int, line.split()[1:2]))
        is_callee_cost = line.startswith("calls=")
    return total


def count(bench: Bench, case: Case) -> int:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        bench.measure(case, [*CALLGRIND, f"--callgrind-out-file={folder}/%p"])
        threads = [
            count_thread(file.read_text(errors="replace")) for file in sorted(Path(folder).glob("*-*"))
        ]
    if not any(threads):
        raise BenchError("nothing was counted: `launches` must be compiled with valgrind's headers installed")
    bench.samples[f"instructions, {case}"] = [{f"thread {n}": total for n, total in enumerate(threads, 1)}]
    # The main thread only starts and ends the program, and its count varies by more than the work.
    return sum(threads[1:])


def whole(value: float) -> str:
    return f"{value:,.0f}"


def instructions(bench: Bench) -> Iterator[Row]:
    if not shutil.which("valgrind"):
        raise BenchError("counting instructions needs valgrind")
    _ = bench.launches, bench.probe  # Built once, before the threads need them.
    for measure, mode, usual in [("kernel launch", "kernels", 1000), ("replay of 100 kernels", "graph", 10)]:
        few = bench.scaled(usual)
        cases = [Case(tool, mode, length) for tool in TOOLS for length in (few, 3 * few)]
        # Counts do not depend on what else runs.
        with ThreadPoolExecutor(CORES) as pool:
            counts = list(pool.map(lambda case: count(bench, case), cases))
        slopes = {
            tool.value: [(long - short) / (2 * few)]
            for tool, short, long in zip(TOOLS, counts[::2], counts[1::2], strict=True)
        }
        [bare], [probe], [ours], _ = slopes.values()
        yield Row(
            f"Instructions per {measure}",
            figures(slopes, whole),
            added(ours - bare, whole),
            share(ours, probe, "the probe"),
            "at most 1.05 ×",
            ours <= 1.05 * probe,
        )
