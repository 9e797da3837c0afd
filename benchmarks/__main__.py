"""Print the table of timings: ``python -m benchmarks [TOPIC...]``, on a quiet machine."""

import importlib
import logging
import math
import pkgutil
import sys
from pathlib import Path


def _seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 0.1 else f"{1000 * value:.3g} ms"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    for topic in sys.argv[1:] or sorted(set(modules) - {"__main__", "harness"}):
        print(f"\n## {topic.capitalize()}\n")
        print("| feature | input | time | peak MB | peer | its time | its time / ours |")
        print("|---|---|--:|--:|---|--:|--:|")
        for feature, size, ours, peer, theirs in importlib.import_module(
            f"benchmarks.{topic}"
        ).rows():
            memory = "" if math.isnan(ours.megabytes) else f"{ours.megabytes:.0f}"
            versus = (
                [_seconds(theirs.wall), f"{theirs.wall / ours.wall:.3g}"] if theirs else ["", ""]
            )
            cells = [feature, size, _seconds(ours.wall), memory, peer, *versus]
            print("|", " | ".join(cells), "|", flush=True)
