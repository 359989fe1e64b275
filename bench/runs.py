"""Runs `launches` under each tool in turn, and checks that the tool saw all of it."""

import json
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path

import machine
from process import BenchError, Command, run

GRAPH_NODES = 100
# The most calls that `launches` makes around its loop, per thread.
SETUP_CALLS = 10


class Tool(Enum):
    NONE = "no tool"
    PROBE = "table probe"
    CSV = "rocprofv3, CSV"
    ROCPD = "rocprofv3"
    ROCTAPE = "roctape"
    PAUSED = "roctape, paused"


@dataclass(frozen=True)
class Case:
    tool: Tool
    mode: str
    count: int
    threads: int = 1
    # Keeps its samples apart from those that another section took minutes earlier.
    series: str = ""

    def __str__(self) -> str:
        return f"{self.tool.value}: {self.mode} {self.count} {self.threads} {self.series}".rstrip()

    @property
    def kernels(self) -> int:
        return self.threads * {"kernels": self.count, "graph": self.count * GRAPH_NODES, "idle": 1}.get(
            self.mode, 0
        )

    @property
    def ranges(self) -> int:
        return self.threads * self.count if self.mode in ("ranges", "names") else 0

    @property
    def loop_calls(self) -> int:
        n = self.count
        calls = {"api": n, "kernels": n + n // 1000, "graph": 2 * n + GRAPH_NODES}
        return self.threads * calls.get(self.mode, 0)


Sample = dict[str, float]


@dataclass
class Bench:
    rounds: int
    scale: float
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    stack: str = ""

    @cached_property
    def launches(self) -> Path:
        return machine.build_launches()

    @cached_property
    def probe(self) -> Path:
        return machine.build_probe()

    @property
    def long_rounds(self) -> int:
        """The rounds for runs that take many seconds."""
        return (self.rounds + 1) // 2

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def of(self, case: Case | str, figure: str) -> list[float]:
        return [sample[figure] for sample in self.samples[str(case)]]

    def interleave(self, cases: Sequence[Case], rounds: int) -> None:
        """Brings each case up to `rounds` samples. The order turns, so that none is always first."""
        for turn in range(rounds):
            first = turn % len(cases)
            for case in [*cases[first:], *cases[:first]]:
                samples = self.samples.setdefault(str(case), [])
                if len(samples) <= turn:
                    samples.append(self.measure(case))

    def measure(
        self, case: Case, inside: Command = (), on_line: Callable[[str], None] | None = None
    ) -> Sample:
        with tempfile.TemporaryDirectory(dir=machine.CACHE) as folder:
            output = Path(folder, "output")
            program: Command = [self.launches, case.mode, str(case.count), str(case.threads), "resident"]
            finished = run(
                [*machine.ON_GPU, *self.prefix(case.tool, output), *inside, *program], Path(folder), on_line
            )
            printed = {line.split()[0]: (at, line.split()[-1]) for at, line in finished.lines if line.strip()}
            work_end, iteration_ns = printed["ns_per_iteration"]
            output_bytes = sum(file.stat().st_size for file in output.rglob("*") if file.is_file())
            if case.tool in (Tool.ROCTAPE, Tool.PAUSED):
                self.check_trace(case, output)
            elif case.tool is Tool.PROBE:
                seen = re.search(r"table probe: (\d+) kernels", finished.errors)
                if not seen or int(seen[1]) < case.kernels:
                    raise BenchError(f"{case}: the probe missed kernels or did not load:\n{finished.errors}")
            elif case.tool is not Tool.NONE and not output_bytes:
                raise BenchError(f"{case}: it wrote nothing:\n{finished.errors}")
        return {
            "iteration_ns": float(iteration_ns),
            "background_ns": float(printed["background_cpu_ns"][1]) / (case.count * case.threads),
            "start_ns": work_end * 1e9 - float(iteration_ns) * case.count,
            "exit_ns": (finished.seconds - work_end) * 1e9,
            "whole_ns": finished.seconds * 1e9,
            "peak_bytes": finished.peak_bytes,
            "resident_bytes": int(printed["resident_kib"][1]) * 1024,
            "output_bytes": output_bytes,
        }

    def prefix(self, tool: Tool, output: Path) -> Command:
        if tool is Tool.NONE:
            return []
        if tool is Tool.PROBE:
            return ["env", f"ROCP_TOOL_LIBRARIES={self.probe}"]
        if tool in (Tool.ROCTAPE, Tool.PAUSED):
            paused = ["--start-paused"] if tool is Tool.PAUSED else []
            return [machine.ROCTAPE, "record", "-o", output, *paused, "--"]
        domains = ["--hip-runtime-trace", "--marker-trace", "--kernel-trace", "--memory-copy-trace"]
        csv = ["--output-format", "csv"] if tool is Tool.CSV else []
        return [machine.ROCM / "bin/rocprofv3", *domains, *csv, "-d", output, "--"]

    def check_trace(self, case: Case, trace: Path) -> None:
        [info] = json.loads(run([machine.ROCTAPE, "info", "--format", "json", trace]).output)["rows"]
        calls, kernels, ranges = (info[kind] or 0 for kind in ("calls", "kernels", "ranges"))
        if case.tool is Tool.PAUSED:
            counted = calls == kernels == ranges == 0
        else:
            setup = calls - case.loop_calls
            counted = (kernels, ranges) == (
                case.kernels,
                case.ranges,
            ) and 0 < setup <= SETUP_CALLS * case.threads
        if not counted or not info["complete"] or info["dropped"] or info["damaged_segments"]:
            raise BenchError(f"{case}: the trace is not whole: {info}")
        libraries = ", ".join(Path(path).name for path in info["libraries"].values())
        self.stack = f"{'; '.join(info['gpus'].values())}; {libraries}"
