"""Finished pieces of work, kept so that an interrupted run resumes."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mrep_geomstats.io.archives import Arrays, encode_archive, read_archive
from mrep_geomstats.io.files import write_atomically


@cache
def _code_digest() -> bytes:
    """Stand for this package's code, because any change to it may change a result."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


def digest(*parts: Any) -> str:
    """Make a key of arrays, and of plain values that their ``repr`` shows in full."""
    total = hashlib.sha256(_code_digest())
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        total.update(repr((part.shape, part.dtype) if is_array else part).encode() + b"\0")
        total.update(part.tobytes() if is_array else b"")
    return total.hexdigest()[:32]


class Checkpoints:
    """Sets of arrays on disk, each under the digest of all that it depends on.

    Parameters
    ----------
    folder : Path or None
        Where they are kept. With None, nothing is.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._used: set[str] = set()

    def _get(self, key: str) -> Arrays | None:
        """Return what was kept under a key, or None if that is missing or damaged."""
        self._used.add(key)
        try:
            return read_archive(self.folder / f"{key}.npz")[1] if self.folder else None
        except ValueError:
            return None

    def _put(self, key: str, arrays: Mapping[str, Any]) -> Arrays:
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / f"{key}.npz", encode_archive("checkpoint", arrays))
        return {name: np.asarray(value) for name, value in arrays.items() if value is not None}

    def one(self, key: str, compute: Callable[[], Mapping[str, Any]]) -> Arrays:
        """Return the arrays that are kept under a key. If there are none, compute and keep them."""
        return self._get(key) or self._put(key, compute())

    def each(
        self,
        keys: Mapping[str, str],
        compute: Callable[[list[str]], Iterable[Mapping[str, Any] | ValueError]],
    ) -> list[Arrays | ValueError]:
        """Do the same for a key by each name. `compute` takes the names that are missing.

        Each result is kept as soon as it comes. An error is passed on, and not kept.
        """
        found: dict[str, Any] = {name: self._get(key) for name, key in keys.items()}
        missing = [name for name, arrays in found.items() if arrays is None]
        for name, new in zip(missing, compute(missing), strict=True):
            found[name] = new if isinstance(new, ValueError) else self._put(keys[name], new)
        return list(found.values())

    def remove_unused(self) -> None:
        """Remove all that this run has neither asked for nor kept."""
        for path in self.folder.glob("*.npz") if self.folder else ():
            if path.stem not in self._used:
                path.unlink()
