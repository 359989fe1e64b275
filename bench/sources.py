"""What the optional sources cost, beside the same program without them."""

import json
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median

import machine
from process import BenchError, Command, run
from runs import Bench, Sample
from table import Row, added, duration, figures, share

PYTHON_CALLS = """
import sys, time
def function(): pass
count, began = int(sys.argv[1]), time.perf_counter_ns()
for _ in range(count): function()
print("ns_per_iteration", (time.perf_counter_ns() - began) / count)
"""


def record(flags: str) -> Command:
    return [machine.ROCTAPE, "record", "-o", "trace", *flags.split(), "--"]


def measure(command: Command) -> Sample:
    with tempfile.TemporaryDirectory(dir=machine.CACHE) as folder:
        lines = [line.split() for _, line in run(command, Path(folder)).lines]
        if machine.ROCTAPE in command:
            info = run([machine.ROCTAPE, "info", "--format", "json", Path(folder, "trace")])
            if not all(row["complete"] and row["events"] for row in json.loads(info.output)["rows"]):
                raise BenchError(f"{command}: the trace is not whole")
    wanted = ("ns_per_iteration", "background_cpu_ns")
    return {words[0]: float(words[-1]) for words in lines if words and words[0] in wanted}


def interleave(bench: Bench, series: str, commands: Mapping[str, Command]) -> dict[str, list[Sample]]:
    samples = {name: bench.samples.setdefault(f"{series}: {name}", []) for name in commands}
    for _ in range(bench.rounds):
        for name, command in commands.items():
            samples[name].append(measure(command))
    return samples


def per_event(bench: Bench, what: str, commands: Mapping[str, Command]) -> Row:
    """The first command is the baseline, and the last is ours. One between them is a peer."""
    samples = interleave(bench, what, commands)
    times = {name: [sample["ns_per_iteration"] for sample in runs] for name, runs in samples.items()}
    bare, *peer, ours = map(median, times.values())
    ratio = share(ours - bare, peer[0] - bare, f"what {list(times)[1]} adds") if peer else ""
    return Row(what, figures(times, duration), added(ours - bare, duration), ratio)


def polling(bench: Bench, program: Path) -> Iterator[Row]:
    count = bench.scaled(400_000_000)
    work: Command = [program, "compute", str(count)]
    options = [
        "--sample-cpu 100",
        "--sample-cpu 100 --sample-cpu-method timer",
        "--sample-cpu 1000",
        "--trace telemetry-nic,telemetry-process",
    ]
    samples = interleave(
        bench, "compute", {"no tool": work} | {flags: [*record(flags), *work] for flags in options}
    )
    times = {name: [count * sample["ns_per_iteration"] for sample in runs] for name, runs in samples.items()}
    for flags in options:
        ours, bare = median(times[flags]), median(times["no tool"])
        background = median(sample["background_cpu_ns"] for sample in samples[flags])
        shown = figures({"no tool": times["no tool"], "roctape": times[flags]}, duration)
        cost = f"{ours / bare - 1:+.1%}; our threads use {background / ours:.1%} of a core"
        yield Row(f"A busy thread, with `{flags}`", shown, cost)


def sources(bench: Bench) -> Iterator[Row]:
    program = machine.CACHE / "host_work"
    source = machine.CHECKOUT / "bench/host_work.c"
    run(["cc", "-O2", "-fno-builtin", "-finstrument-functions", source, "-o", program, "-lm"])
    yield from polling(bench, program)
    for what, mode, flags in [
        ("A wrapped call", "library", "--wrap fdim"),
        ("An instrumented call", "instrumented", "--trace functions"),
    ]:
        work: Command = [program, mode, str(bench.scaled(2_000_000))]
        yield per_event(bench, what, {"no tool": work, "roctape": [*record(flags), *work]})

    script = machine.CACHE / "python_calls.py"
    script.write_text(PYTHON_CALLS)
    work = [script, str(bench.scaled(1_000_000))]
    python: dict[str, Command] = {
        "no tool": [sys.executable, *work],
        "cProfile": [sys.executable, "-m", "cProfile", "-o", "profile", *work],
        "roctape": [*record("--python"), sys.executable, *work],
    }
    yield per_event(bench, "A Python call", python)

    work = [bench.launches, "kernels", str(bench.scaled(10_000))]
    launches = {
        flags or "roctape": [*machine.ON_GPU, *record(flags), *work] for flags in ("", "--launch-stacks")
    }
    yield per_event(bench, "A kernel launch with its stack", launches)
