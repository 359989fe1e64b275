"""User-space instructions per launch, by callgrind: the slope between two run lengths.

Left out: the kernel, the null GPU's thread, and the HSA runtime's own loops that spin on a signal,
whose length is a matter of timing. What those loops call is counted.
"""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from machine import CACHE
from process import BenchError
from runs import Bench, Case, Tool
from table import Row, added, figures, share

SPINNING = re.compile(r"Signal::Wait|timer::fast_clock")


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
        options = ["--separate-threads=yes", "--compress-strings=no", "--compress-pos=no", "--fair-sched=yes"]
        bench.measure(case, ["valgrind", "--tool=callgrind", *options, f"--callgrind-out-file={folder}/%p"])
        threads = [
            count_thread(file.read_text(errors="replace")) for file in sorted(Path(folder).glob("*-*"))
        ]
    bench.samples[f"instructions, {case}"] = [{f"thread {n}": total for n, total in enumerate(threads, 1)}]
    # The main thread only starts and ends the program, and its count varies by more than the work.
    return sum(threads[1:])


def whole(value: float) -> str:
    return f"{value:,.0f}"


def instructions(bench: Bench) -> Iterator[Row]:
    if not shutil.which("valgrind"):
        raise BenchError("counting instructions needs valgrind")
    for measure, mode, usual in [("kernel launch", "kernels", 2000), ("replay of 100 kernels", "graph", 20)]:
        few = bench.scaled(usual)
        slopes = {}
        for tool in (Tool.NONE, Tool.PROBE, Tool.ROCTAPE, Tool.PAUSED):
            short, long = (count(bench, Case(tool, mode, length)) for length in (few, 3 * few))
            slopes[tool.value] = [(long - short) / (2 * few)]
        [bare], [probe], [ours], _ = slopes.values()
        yield Row(
            f"Instructions per {measure}",
            figures(slopes, whole),
            added(ours - bare, whole),
            share(ours, probe, "the probe"),
            "at most 1.05 ×",
            ours <= 1.05 * probe,
        )
