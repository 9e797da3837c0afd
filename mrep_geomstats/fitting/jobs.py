"""Running one function on many cases."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

K = TypeVar("K")
T = TypeVar("T")

#: Called as ``progress(iterable, total=..., desc=...)``, and returns an iterable: ``tqdm`` is one.
Progress = Callable[..., Iterable[Any]]

_controller = cache(ThreadpoolController)


def single_threaded(function: Callable[..., T], *arguments: Any) -> T:
    """Call with one BLAS thread: a fit's matrices are too small to gain from more."""
    with _controller().limit(limits=1, user_api="blas"):
        return function(*arguments)


def _attempt(function: Callable[..., T], arguments: tuple) -> T | ValueError:
    try:
        return single_threaded(function, *arguments)
    except (ValueError, MemoryError) as error:
        # A new error, because the traceback of this one keeps the case's arrays alive.
        return ValueError(str(error) or "there is not enough memory")


def sort_out(
    keys: Iterable[K], results: Iterable[T | ValueError]
) -> tuple[dict[K, T], dict[K, str]]:
    """Return the results that are no errors, and the causes of the others, both by key."""
    done, failures = {}, {}
    for key, result in zip(keys, results, strict=True):
        if isinstance(result, ValueError):
            failures[key] = str(result)
        else:
            done[key] = result
    return done, failures


def all_of(results: Iterable[T | ValueError]) -> Iterator[T]:
    """Yield results, and raise at the first that is an error."""
    for index, result in enumerate(results):
        if isinstance(result, ValueError):
            raise ValueError(f"In case {index}: {result}.")
        yield result


def with_failures(message: str, failures: Mapping[Any, str]) -> ValueError:
    """Make an error that lists the first causes of failure, each with its first cases."""
    by_cause: dict[str, list[Any]] = {}
    for name, cause in failures.items():
        by_cause.setdefault(cause, []).append(name)
    lines = []
    for cause, names in list(by_cause.items())[:10]:
        others = f" and {len(names) - 3} more" * (len(names) > 3)
        lines.append(f"{', '.join(map(str, names[:3]))}{others}: {cause}")
    more = [f"and {len(by_cause) - 10} more causes"] * (len(by_cause) > 10)
    return ValueError("\n  ".join([message, *lines, *more]))


@dataclass(frozen=True)
class Jobs:
    """How cases are run: through joblib, and so on whichever backend is active.

    Attributes
    ----------
    n_jobs : int
        Number of processes, as in scikit-learn.
    progress : callable
        Wraps each loop over cases, for example ``tqdm``.
    """

    n_jobs: int | None = None
    progress: Progress | None = None

    def map(
        self, function: Callable[..., T], cases: Sequence[tuple], description: str
    ) -> Iterator[T | ValueError]:
        """Yield, in order, the result of each tuple of arguments or the ValueError it raised."""
        if not cases:
            return
        parallel = Parallel(self.n_jobs, return_as="generator")
        results = parallel(delayed(_attempt)(function, arguments) for arguments in cases)
        if self.progress is not None:
            results = self.progress(results, total=len(cases), desc=description)
        yield from results
