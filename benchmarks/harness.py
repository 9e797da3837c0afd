"""Timing, and the rows of the table. Each topic's module has ``rows()``, which yields them."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    """Seconds of wall time and of processor time, and peak memory in MB."""

    wall: float
    cpu: float
    megabytes: float


class Row(NamedTuple):
    """One feature on one input, beside a peer if there is one."""

    feature: str
    size: str
    ours: Timing
    peer: str = ""
    theirs: Timing | None = None


def data() -> Path | None:
    """Return the folder of real data that MREP_DATA names, if it is set."""
    return Path(os.environ["MREP_DATA"]).resolve() if os.environ.get("MREP_DATA") else None


def call(function: Callable[[], object], budget: float = 1.0, memory: bool = True) -> Timing:
    """Time a call: the best of as many as fit in the budget. One more traces its allocations."""
    runs, deadline = [], time.perf_counter() + budget
    while not runs or time.perf_counter() < deadline:
        wall, cpu = time.perf_counter(), time.process_time()
        function()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    peak = float("nan")
    if memory:
        tracemalloc.start()
        function()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    return Timing(*min(runs), peak)


# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1e6 if sys.platform == "darwin" else 1e3
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)
"""


def python(*arguments: object) -> Timing:
    """Time a new Python process in an empty folder. Memory is that of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-c", _MEASURE, *map(str, arguments)]
        output = subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return Timing(*map(float, output.stdout.split()))


def command(*arguments: object) -> Timing:
    """Time ``mrep`` with these arguments, from its start, in an empty folder."""
    return python("-m", "mrep_geomstats", *arguments)
