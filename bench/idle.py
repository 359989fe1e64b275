"""What roctape's threads do while the program sleeps."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from process import BenchError
from runs import Bench, Case, Tool
from table import Row, duration

# Long enough for the last events to reach the file.
SETTLE_SECONDS = 1.5


def activity(pid: int) -> tuple[int, int]:
    """The CPU nanoseconds and wake-ups so far of our threads in a program, and of `record` above it."""
    [parent] = re.findall(r"^PPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    ours = [
        task
        for task in Path(f"/proc/{pid}/task").iterdir()
        if (task / "comm").read_text().startswith("roctape")
    ]
    if not ours:
        raise BenchError("the idle program has no roctape thread")
    counts = [
        (task / "schedstat").read_text().split() for task in [*ours, *Path(f"/proc/{parent}/task").iterdir()]
    ]
    return sum(int(cpu_ns) for cpu_ns, _, _ in counts), sum(int(runs) for _, _, runs in counts)


def idle(bench: Bench) -> Iterator[Row]:
    seconds = max(0.5, 3 * bench.scale)
    rates = {}

    def watch(line: str) -> None:
        if line.startswith("idle "):
            pid = int(line.split()[1])
            time.sleep(SETTLE_SECONDS)
            before = activity(pid)
            time.sleep(seconds)
            for name, old, new in zip(("cpu_ns", "wake_ups"), before, activity(pid), strict=True):
                rates[name] = (new - old) / seconds

    bench.measure(Case(Tool.ROCTAPE, "idle", round((SETTLE_SECONDS + seconds + 0.5) * 1000)), on_line=watch)
    bench.samples["idle, per second"] = [rates]
    yield Row(
        "Our threads in an idle program, each second",
        f"{duration(rates['cpu_ns'])} of CPU<br>{rates['wake_ups']:.1f} wake-ups",
    )
