"""`roctape report kernels` against DuckDB on the same rocprofv3 CSV file."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from machine import CHECKOUT
from process import BenchError, run
from reading import LIMIT_BYTES, cached, report
from runs import Bench
from table import Row, duration, figures, size

# A little over 1 GB.
DISPATCHES = 2_500_000
KERNEL_CSV = CHECKOUT / "bench/kernel_csv.py"
OURS, THEIRS = "report of CSV", "DuckDB on CSV"


def query(bench: Bench, path: Path) -> Any:
    finished = run([sys.executable, KERNEL_CSV, "query", path])
    result = json.loads(finished.output)
    sample = {"whole_ns": result["query_ns"], "peak_bytes": finished.peak_bytes}
    bench.samples.setdefault(THEIRS, []).append(sample)
    return result["rows"]


def check_equal(ours: Any, theirs: Any) -> None:
    exact = {row["name"]: [row[key] for key in ("calls", "total_ns", "min_ns", "max_ns")] for row in ours}
    deviations = {row["name"]: row["stddev_ns"] or 0 for row in ours}
    if exact != {name: totals for name, *totals, _ in theirs}:
        raise BenchError("roctape and DuckDB differ in their kernels, counts or times")
    for name, *_, deviation in theirs:
        if not math.isclose(deviations[name], deviation or 0, rel_tol=1e-9, abs_tol=1e-3):
            raise BenchError(f"{name}: roctape's deviation is {deviations[name]} and DuckDB's {deviation}")


def importing(bench: Bench) -> Iterator[Row]:
    rows = bench.scaled(DISPATCHES)
    path = cached(rows, "csv", [sys.executable, KERNEL_CSV, "write"], [KERNEL_CSV])
    for _ in range(1 + bench.rounds):
        check_equal(report(bench, OURS, path, rows), query(bench, path))
    for name in (OURS, THEIRS):
        del bench.samples[name][0]  # It filled the page cache.

    times = {"DuckDB, the query alone": bench.of(THEIRS, "whole_ns"), "roctape": bench.of(OURS, "whole_ns")}
    theirs, ours = map(median, times.values())
    yield Row(
        f"`report kernels`, a rocprofv3 CSV of {size(path.stat().st_size)}",
        figures(times, duration),
        ratio=f"{theirs / ours:.2f} × as fast",
        target="no slower",
        met=ours <= theirs,
    )
    peaks = {"DuckDB": bench.of(THEIRS, "peak_bytes"), "roctape": bench.of(OURS, "peak_bytes")}
    yield Row(
        "Its peak memory",
        figures(peaks, size),
        target=f"at most {size(LIMIT_BYTES)}",
        met=max(peaks["roctape"]) <= LIMIT_BYTES,
    )
