"""`roctape report kernels` against DuckDB on the same rows."""

import json
import math
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from machine import CACHE, CHECKOUT, ROCTAPE, TARGET
from process import BenchError, Command, run
from runs import Bench
from table import Row, duration, figures, size

DISPATCHES = 100_000_000
# From one launch of the generated trace to the next.
SLOT_NS = 100_000
LIMIT_BYTES = 256 << 20
PARQUET = CHECKOUT / "bench/parquet.py"


def cached(rows: int, extension: str, writer: Command, sources: list[Path]) -> Path:
    """The file that `writer` makes, made anew when its sources change."""
    path = CACHE / f"{rows}-{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}.{extension}"
    if not path.exists():
        print(f"writing {path}", file=sys.stderr)
        for stale in CACHE.glob(f"{rows}-*.{extension}"):
            stale.unlink()
        draft = CACHE / f"draft.{extension}"
        run([*writer, draft, str(rows)])
        draft.rename(path)
    return path


def trace_of(rows: int) -> Path:
    sources = [
        CHECKOUT / "collector/examples/bench_trace.rs",
        *sorted(CHECKOUT.glob("collector/src/format/**/*.rs")),
    ]
    return cached(rows, "roctape", [TARGET / "release/examples/bench_trace"], sources)


def report(bench: Bench, name: str, trace: Path, expected: int, window: Command = ()) -> Any:
    finished = run([ROCTAPE, "report", "kernels", trace, "--format", "json", *window])
    result = json.loads(finished.output)
    counted = sum(row["calls"] for row in result["rows"])
    if counted != expected or result["warnings"]:
        raise BenchError(f"{name}: {counted} of {expected} kernels; warnings: {result['warnings']}")
    bench.samples.setdefault(name, []).append(
        {"whole_ns": finished.seconds * 1e9, "peak_bytes": finished.peak_bytes}
    )
    return result["rows"]


def query(bench: Bench, parquet: Path) -> Any:
    finished = run([sys.executable, PARQUET, "query", parquet])
    result = json.loads(finished.output)
    bench.samples.setdefault("DuckDB", []).append(
        {"whole_ns": result["query_ns"], "peak_bytes": finished.peak_bytes}
    )
    return result["rows"]


def check_equal(ours: Any, theirs: Any) -> None:
    by_symbol = {int(re.findall(r"_v(\d+)", row["name"])[0]): row for row in ours}
    if len(ours) != len(theirs):
        raise BenchError(f"roctape found {len(ours)} kernels and DuckDB {len(theirs)}")
    for symbol, *exact, deviation in theirs:
        row = by_symbol[symbol]
        same = [row[column] for column in ("calls", "total_ns", "min_ns", "max_ns")] == exact
        if not same or not math.isclose(row["stddev_ns"] or 0, deviation or 0, rel_tol=1e-9, abs_tol=1e-3):
            raise BenchError(f"roctape has {row} and DuckDB {[*exact, deviation]}")


def reading(bench: Bench) -> Iterator[Row]:
    rows = 100 * bench.scaled(DISPATCHES // 100)
    trace = trace_of(rows)
    parquet = cached(rows, "parquet", [sys.executable, PARQUET, "write"], [PARQUET])
    first, count = rows // 2, rows // 100
    window = ["--since", f"{first * SLOT_NS}ns", "--until", f"{(first + count) * SLOT_NS}ns"]
    for _ in range(1 + bench.rounds):
        check_equal(report(bench, "report", trace, rows), query(bench, parquet))
        report(bench, "window", trace, count, window)
    for name in ("report", "DuckDB", "window"):
        del bench.samples[name][0]  # It filled the page cache.

    times = {
        "DuckDB, the query alone": bench.of("DuckDB", "whole_ns"),
        "roctape": bench.of("report", "whole_ns"),
    }
    theirs, ours = map(median, times.values())
    yield Row(
        f"`report kernels`, {rows:,} dispatches",
        figures(times, duration),
        "",
        f"{theirs / ours:.2f} × as fast",
        "at least 2 ×",
        ours * 2 <= theirs,
    )
    peaks = {"DuckDB": bench.of("DuckDB", "peak_bytes"), "roctape": bench.of("report", "peak_bytes")}
    yield Row(
        "Its peak memory",
        figures(peaks, size),
        target=f"at most {size(LIMIT_BYTES)}",
        met=max(peaks["roctape"]) <= LIMIT_BYTES,
    )
    parts = bench.of("window", "whole_ns")
    part = median(parts) / ours
    yield Row(
        "A 1% window of it",
        figures({"roctape": parts}, duration),
        "",
        f"{part:.1%} of the whole",
        "at most 5%",
        part <= 0.05,
    )
