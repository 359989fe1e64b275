"""`roctape view` against `report kernels`, on the reading benchmark's trace, asked over HTTP as its page asks."""

import json
import random
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from machine import ROCTAPE
from process import BenchError
from reading import DISPATCHES, report, trace_of
from runs import Bench
from table import Row, duration, figures, size

LIMIT_BYTES = 512 << 20
SCREEN_PIXELS = 1600
# The page also asks for this much of a screen on each side.
OVERSCAN = 0.25
# Each zoom level shows this much of the one before, down to a microsecond.
ZOOM = 0.7
NUMBERS_PER_SHAPE = 6


class Page:
    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        self.connection, self.path = HTTPConnection(address.netloc), address.path
        self.send("GET", "")
        self.refresh()

    def send(self, method: str, route: str, body: bytes | None = None) -> bytes:
        self.connection.request(method, self.path + route, body)
        response = self.connection.getresponse()
        reply = response.read()
        if response.status != 200:
            raise BenchError(f"view answered {response.status}: {reply.decode()}")
        return reply

    def ask(self, what: str, **fields: Any) -> bytes:
        return self.send("POST", "ask", json.dumps({"ask": what, **fields}).encode())

    def refresh(self) -> None:
        self.outline = json.loads(self.ask("outline"))["outline"]
        (group,) = self.outline["groups"]
        self.tracks = [track for lane in group["lanes"] for track in lane["tracks"]]
        self.counters = [counter["id"] for counter in group["counters"]]

    def picture(self, start_ns: float, span_ns: float) -> bytes:
        """Asks for all that a screen shows, and returns its shapes."""
        stretch = {
            "startNs": max(0, start_ns - OVERSCAN * span_ns),
            "endNs": min(self.outline["endNs"], start_ns + (1 + OVERSCAN) * span_ns),
            "pixelNs": span_ns / SCREEN_PIXELS,
        }
        if self.counters:
            self.ask("samples", counters=self.counters, **stretch)
        return self.ask("shapes", tracks=self.tracks, **stretch)


@contextmanager
def served(trace: Path) -> Iterator[tuple[Page, int]]:
    command = [str(ROCTAPE), "view", str(trace)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout and server.stderr
            if not (url := server.stdout.readline().strip()):
                raise BenchError(f"view did not start: {server.stderr.read()}")
            yield Page(url), server.pid
        finally:
            server.terminate()


def events_in(shapes: bytes) -> int:
    return sum(sum(numbers[3::NUMBERS_PER_SHAPE]) for _, numbers in json.loads(shapes)["tracks"])


def first_picture(bench: Bench, trace: Path, events: int) -> None:
    began = time.perf_counter_ns()
    with served(trace) as (page, _):
        shapes = page.picture(0, page.outline["endNs"])
        bench.samples.setdefault("first picture", []).append({"whole_ns": time.perf_counter_ns() - began})
    if events_in(shapes) != events:
        raise BenchError(f"the first picture has {events_in(shapes)} of {events} events")


def moves(bench: Bench, page: Page) -> list[float]:
    """For each zoom level, the median time of a picture. Each round is at another place."""
    whole_ns, places = page.outline["endNs"], random.Random(1)
    spans = [span for level in range(200) if (span := whole_ns * ZOOM**level) >= 1000]
    for _ in range(bench.rounds):
        for span_ns in spans:
            start_ns, began = places.uniform(0, whole_ns - span_ns), time.perf_counter_ns()
            shapes = page.picture(start_ns, span_ns)
            sample = {"whole_ns": float(time.perf_counter_ns() - began)}
            bench.samples.setdefault(f"screen of {span_ns:.0f} ns", []).append(sample)
            if not events_in(shapes):
                raise BenchError(f"nothing is drawn in {span_ns} ns from {start_ns}")
    return [median(bench.of(f"screen of {span_ns:.0f} ns", "whole_ns")) for span_ns in spans]


def scan_all(page: Page, rows: int, events: int) -> None:
    """Does what reads the whole trace, for the memory that it takes."""
    found = json.loads(page.ask("search", text="launch", backward=False))
    totals = json.loads(page.ask("statistics", tracks=page.tracks, startNs=0, endNs=page.outline["endNs"]))
    if (found["matches"], sum(row["events"] for row in totals)) != (rows, events):
        raise BenchError(f"a search found {found['matches']} of {rows} calls, or the statistics are wrong")
    page.ask("insight", question={"about": "kernels"})


def viewing(bench: Bench) -> Iterator[Row]:
    rows = 100 * bench.scaled(DISPATCHES // 100)
    # A call for each kernel, a phase for each 100 and a step for each 200.
    trace, events = trace_of(rows), 2 * rows + rows // 100 + rows // 200
    for _ in range(1 + bench.rounds):
        report(bench, "report beside view", trace, rows)
        first_picture(bench, trace, events)
    for name in ("report beside view", "first picture"):
        del bench.samples[name][0]  # It filled the page cache.
    with served(trace) as (page, pid):
        page.ask("counters")
        page.refresh()
        levels = moves(bench, page)
        scan_all(page, rows, events)
        peak_bytes = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])

    times = {
        "`report kernels`": bench.of("report beside view", "whole_ns"),
        "`view`": bench.of("first picture", "whole_ns"),
    }
    whole, first = map(median, times.values())
    yield Row(
        f"First picture of {events:,} events",
        figures(times, duration),
        ratio=f"{first / whole:.2f} × the report",
        target="under 2 ×",
        met=first < 2 * whole,
    )
    yield Row(
        f"A pan or zoom, at {len(levels)} levels",
        figures({"`view`": levels}, duration),
        ratio=f"{median(levels) / whole:.2%} of the report; {max(levels) / whole:.2%} at the worst level",
        target="under 2%",
        met=max(levels) < 0.02 * whole,
    )
    yield Row(
        "The server's peak memory",
        size(peak_bytes),
        target=f"at most {size(LIMIT_BYTES)}",
        met=peak_bytes <= LIMIT_BYTES,
    )
