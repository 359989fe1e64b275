"""Measures roctape beside no tool, the table probe, rocprofv3 and DuckDB, and prints a Markdown table."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import machine
from idle import idle
from importing import importing
from instructions import instructions
from memory import memory
from output import exit_time, trace_size
from overhead import calls, launches
from process import BenchError
from reading import reading
from runs import Bench
from scaling import scaling
from sources import sources
from table import Row, markdown
from viewing import viewing

SECTIONS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "calls": calls,
    "launches": launches,
    "exit": exit_time,
    "size": trace_size,
    "memory": memory,
    "reading": reading,
    "viewing": viewing,
    "importing": importing,
    "scaling": scaling,
    "idle": idle,
    "sources": sources,
    "instructions": instructions,
}
DEFAULT_SECTIONS = [name for name in SECTIONS if name != "instructions"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"{', '.join(DEFAULT_SECTIONS)} (the default); or instructions, which needs valgrind",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=5,
        metavar="N",
        help="runs of each case (default 5); long ones get half, and sizes and memory one",
    )
    parser.add_argument(
        "--scale", type=float, default=1, metavar="F", help="multiply every size, for a smoke test"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep every sample in this file")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"no such section: {', '.join(unknown)}")
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be positive")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    machine.CACHE.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.rounds, arguments.scale)
    rows: list[Row] = []
    for name in dict.fromkeys(arguments.sections or DEFAULT_SECTIONS):
        began = time.monotonic()
        try:
            rows.extend(SECTIONS[name](bench))
        except (BenchError, KeyError, ValueError, OSError) as error:
            print(f"{name}: {type(error).__name__}: {error}", file=sys.stderr)
            rows.append(Row(f"Section `{name}`", "failed", met=False))
        print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr)

    setting = "; ".join(filter(None, [machine.describe(), bench.stack]))
    print(markdown(rows))
    print(
        f"\nMedians (least to greatest) of up to {bench.rounds} interleaved rounds, at scale {bench.scale:g}."
    )
    print(f"{setting}.")
    if arguments.json:
        result = {
            "machine": setting,
            "scale": bench.scale,
            "rows": list(map(asdict, rows)),
            "samples": bench.samples,
        }
        arguments.json.write_text(json.dumps(result, indent=1) + "\n")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
