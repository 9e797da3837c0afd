"""Finished pieces of work, kept so that an interrupted run resumes."""

import hashlib
from collections.abc import Mapping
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

    def get(self, key: str) -> Arrays | None:
        """Return what was kept under a key, or None if that is missing or damaged."""
        self._used.add(key)
        try:
            return read_archive(self.folder / f"{key}.npz")[1] if self.folder else None
        except ValueError:
            return None

    def put(self, key: str, arrays: Mapping[str, Any]) -> None:
        """Keep arrays under a key."""
        self._used.add(key)
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / f"{key}.npz", encode_archive("checkpoint", arrays))

    def remove_unused(self) -> None:
        """Remove all that this run has neither asked for nor kept."""
        for path in self.folder.glob("*.npz") if self.folder else ():
            if path.stem not in self._used:
                path.unlink()
