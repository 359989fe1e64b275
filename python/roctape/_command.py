"""Runs the roctape command."""

from __future__ import annotations

import os
import shutil
import subprocess
import warnings
from importlib import metadata


class Error(Exception):
    """The command refused, and this is its message."""


def _find() -> str:
    if chosen := os.environ.get("ROCTAPE_COMMAND"):
        return chosen
    # A notebook's kernel may not have its own environment on PATH.
    try:
        installed = [
            str(file.locate()) for file in metadata.files("roctape") or [] if file.match("bin/roctape")
        ]
    except metadata.PackageNotFoundError:
        installed = []
    found = next(filter(os.path.isfile, installed), None) or shutil.which("roctape")
    if found is None:
        raise Error("the roctape command is not installed: install the wheel, or name it in ROCTAPE_COMMAND")
    return found


def run(*arguments: str) -> str:
    """Returns what it prints. Its warnings become Python's."""
    done = subprocess.run(
        [_find(), *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if done.returncode != 0:
        raise Error(done.stderr.strip().removeprefix("roctape: ") or f"roctape ended with {done.returncode}")
    for line in done.stderr.splitlines():
        if line.startswith("roctape: warning: "):
            warnings.warn(line.removeprefix("roctape: warning: "), stacklevel=3)
    return done.stdout
