"""A folder of results, in which nobody else's file is ever replaced."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from mrep_geomstats.io.files import PathLike, write_atomically

#: Hidden folder with the list of what was written, and with unfinished work.
RECORDS = ".mrep"


def _signature(name: str, content: bytes) -> str:
    return hashlib.sha256(name.encode(errors="replace") + b"\0" + content).hexdigest()


class OutputFolder:
    """A folder in which only files that this package wrote, and nobody changed, are replaced.

    Nothing is created until the first file is written.

    Parameters
    ----------
    path : path
        The folder.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and results need a folder.")
        self.records = self.path / RECORDS
        self._log = self.records / "written"
        self._ours = set(self._log.read_text("latin-1").split()) if self._log.exists() else set()
        self._written: set[str] = set()

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and _signature(name, path.read_bytes()) in self._ours

    def check(self, names: Iterable[str]) -> None:
        """Refuse, before any work is done, if one of these files could not be written."""
        for name in names:
            path = self.path / name
            if path.parent.is_file() or (path.exists() and not self._is_ours(name)):
                raise ValueError(
                    f"{path if path.exists() else path.parent} is in the way: mrep did not write "
                    "it, or it was changed since. Move it, or choose another output folder."
                )

    def check_spared(self, inputs: Iterable[Path]) -> None:
        """Refuse if an input is a surface of an earlier run here, which this one would replace."""
        surfaces = (self.path / "surfaces").resolve()
        for path in inputs:
            if path.resolve().parent == surfaces:
                raise ValueError(f"{path} is among the results: choose another output folder.")

    def write(self, name: str, content: bytes) -> None:
        """Write a file, given by its path within the folder, whole or not at all."""
        self.check([name])
        self.records.mkdir(parents=True, exist_ok=True)
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        # The record comes first, so that a file is known as ours whenever the run is cut off.
        if (signature := _signature(name, content)) not in self._ours:
            with self._log.open("a") as log:
                log.write(f"\n{signature}")
            self._ours.add(signature)
        write_atomically(self.path / name, content)
        self._written.add(name)

    def remove_stale(self, patterns: Iterable[str]) -> None:
        """Remove the results of earlier runs that match a pattern and were not written again."""
        for path in [path for pattern in patterns for path in self.path.glob(pattern)]:
            name = path.relative_to(self.path).as_posix()
            if name not in self._written and self._is_ours(name):
                path.unlink()
