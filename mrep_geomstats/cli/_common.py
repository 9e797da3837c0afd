"""Options and messages that several commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

MAX_DEFAULT_JOBS = 8


def positive(text: str) -> int:
    """Read a whole number above zero."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def add_out(
    parser: argparse.ArgumentParser,
    default: str = "mrep_out",
    about: str = "folder for the results",
) -> None:
    """Add ``-o``."""
    path = Path(default)
    parser.add_argument("-o", "--out", type=Path, default=path, help=f"{about} (default: {path})")
    parser.set_defaults(default_out=path)


@contextmanager
def keeping(
    options: argparse.Namespace, result: Path, inputs: Iterable[Path], *subject: object
) -> Iterator[None]:
    """Refuse to replace a result of other inputs, or of another subject, unless ``-o`` names it."""
    from mrep_geomstats.io.output import OutputFolder

    folder, paths = OutputFolder(result.parent), sorted(path.resolve() for path in inputs)
    sources = [repr((paths, subject))]
    if (folder.path / "cohort.npz").resolve() in paths:  # a new question about the same fits
        yield
        return
    if options.out is options.default_out and folder.came_from_elsewhere(result.name, sources):
        raise ValueError(
            f"{options.out} holds the results of other inputs. Choose another place with -o, or "
            f"replace them with -o {options.out}."
        )
    yield
    folder.note_sources(result.name, sources)


def single(values: Sequence[T] | None, advice: str) -> T | None:
    """Return the value of an option that must not be repeated."""
    if values and len(values) > 1:
        raise ValueError(advice)
    return values[0] if values else None


def add_jobs(parser: argparse.ArgumentParser) -> None:
    """Add ``--jobs`` and ``--quiet``, which :func:`running` reads."""
    parser.add_argument(
        "-j",
        "--jobs",
        type=positive,
        metavar="N",
        help=f"number of processes (default: one a core, up to {MAX_DEFAULT_JOBS})",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bars")


def add_question(add: Callable[..., object]) -> None:
    """Add the options of a study's question, with a parser's ``add_argument``."""
    add("--group", metavar="COLUMN", help="compare the two groups in this column")
    add("--reference", metavar="GROUP", help="the group that the other is compared with")
    add(
        "--covariate",
        dest="covariates",
        action="append",
        default=[],
        metavar="COLUMN",
        help="allow for this column of numbers or categories; may be repeated",
    )
    add("--paired", metavar="COLUMN", help="column that is the same on the two cases of a pair")


def _bar(iterable: Iterable[Any], **description: Any) -> Iterable[Any]:
    from tqdm import tqdm

    # A log file gets a line now and then, where a terminal gets a moving bar.
    return tqdm(iterable, mininterval=0.1 if sys.stderr.isatty() else 30, **description)


@contextmanager
def running(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Start the workers, and give the library's ``n_jobs`` and ``progress``."""
    from joblib import cpu_count

    from mrep_geomstats.cli._workers import forked

    n_jobs = options.jobs or min(cpu_count(), MAX_DEFAULT_JOBS)
    with forked(n_jobs):
        yield {"n_jobs": n_jobs, "progress": None if options.quiet else _bar}


def finish(lines: Iterable[str], failures: Mapping[str, str]) -> int:
    """Print what was found and which cases failed, and return the exit status."""
    for name, cause in failures.items():
        print(f"mrep: {name} failed: {cause}", file=sys.stderr)
    print("\n".join(lines))
    return 1 if failures else 0
