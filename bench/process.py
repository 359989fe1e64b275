"""Runs one command, and measures its time and peak memory."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


class BenchError(Exception):
    """A run failed or gave a wrong result, so its figures would mean nothing."""


@dataclass
class Finished:
    seconds: float
    # Of the largest process. The kernel counts this Python's own size too, so that is a floor.
    peak_bytes: int
    # Each line of standard output, after the seconds at which it came.
    lines: list[tuple[float, str]]
    errors: str

    @property
    def output(self) -> str:
        return "".join(line for _, line in self.lines)


def run(
    command: Command, folder: Path | None = None, on_line: Callable[[str], None] | None = None
) -> Finished:
    # The user's own settings must not change what "default" means.
    settings = {
        name: value for name, value in os.environ.items() if not name.startswith(("ROCTAPE_", "ROCPROF_"))
    }
    lines = []
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        began = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, cwd=folder, env=settings
        ) as child:
            assert child.stdout
            for line in child.stdout:
                lines.append((time.perf_counter() - began, line))
                if on_line:
                    on_line(line)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
            child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        finished = Finished(seconds, usage.ru_maxrss * 1024, lines, errors.read())
    if child.returncode:
        raise BenchError(
            f"{shlex.join(map(str, command))} ended with {child.returncode}:\n{finished.errors[-2000:]}"
        )
    return finished
