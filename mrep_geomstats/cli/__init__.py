"""The ``mrep`` command: parse the arguments, call one library function, print.

Each public module here adds its commands with ``add_parsers``. It imports the library only when
one runs, so that ``--help`` answers at once.
"""

import argparse
import gc
import importlib
import logging
import pkgutil
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor

from mrep_geomstats import __version__


def _import_library() -> None:
    """Import without collecting garbage, which takes a fifth of the time and finds none."""
    if "mrep_geomstats.study" not in sys.modules:
        gc.disable()
        importlib.import_module("mrep_geomstats.study")
        gc.freeze()
        gc.enable()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 if all is well, 1 if some cases failed, 2 if nothing was done."""
    parser = argparse.ArgumentParser(
        prog="mrep",
        description="Statistics of anatomical shape with medial models (m-reps).",
        epilog="Exit status: 0 all well; 1 some cases failed; 2 nothing could be done.",
    )
    parser.add_argument("--version", action="version", version=f"mrep {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").add_parsers(subparsers)
    options = parser.parse_args(arguments)
    # Importing geomstats turns on every library's INFO messages.
    logging.disable(logging.WARNING)
    try:
        _import_library()
        return options.run(options)
    except (ValueError, OSError) as error:
        print(f"mrep: {error}", file=sys.stderr)
        return 2
    except (BrokenExecutor, MemoryError):
        print("mrep: a process died or ran out of memory. Try fewer --jobs.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nmrep: interrupted. Run the same command again to go on.", file=sys.stderr)
        return 130
