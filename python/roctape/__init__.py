"""Annotates a program for roctape, a profiler for AMD GPU programs, and loads what it recorded.

with roctape.range("step"):
    ...

roctape.load("run").pandas("kernels")
"""

from roctape._annotate import counter, flush, mark, pause, range, resume, snapshot
from roctape._command import Error
from roctape._trace import Trace, load

__all__ = ["Error", "Trace", "counter", "flush", "load", "mark", "pause", "range", "resume", "snapshot"]
