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
    command : str
        Whose results these are. A folder with another command's is refused, since their files
        have the same names.
    """

    def __init__(self, path: PathLike, command: str = "") -> None:
        self.path, self._command = Path(path), command
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and results need a folder.")
        self.records = self.path / RECORDS
        self._log = self.records / "written"
        self._ours = set(self._log.read_text("latin-1").split()) if self._log.exists() else set()
        self._written: set[str] = set()
        owner = self.records / "command"
        if command and owner.exists() and (other := owner.read_text("latin-1")) != command:
            raise ValueError(
                f"{self.path} holds the results of mrep {other}: choose another output folder."
            )

    def is_ours(self, name: str) -> bool:
        """Tell whether a file, given by its path within the folder, is as this package wrote it."""
        path = self.path / name
        return path.is_file() and _signature(name, path.read_bytes()) in self._ours

    def check(self, names: Iterable[str]) -> None:
        """Refuse, before any work is done, if one of these files could not be written."""
        for name in names:
            path = self.path / name
            if path.parent.is_file() or (path.exists() and not self.is_ours(name)):
                raise ValueError(
                    f"{path if path.exists() else path.parent} is in the way: mrep did not write "
                    "it, or it was changed since. Move it, or choose another output folder."
                )

    def check_spared(self, inputs: Iterable[Path], subfolder: str = "surfaces") -> None:
        """Refuse if an input lies in a subfolder of results, which this run would replace."""
        results = (self.path / subfolder).resolve()
        for path in inputs:
            if path.resolve().parent == results:
                raise ValueError(f"{path} is among the results: choose another output folder.")

    def write(self, name: str, content: bytes) -> None:
        """Write a file, given by its path within the folder, whole or not at all."""
        self.check([name])
        self.records.mkdir(parents=True, exist_ok=True)
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        if self._command and not self._written:
            write_atomically(self.records / "command", self._command.encode())
        # The record comes first, so that a file is known as ours whenever the run is cut off.
        if (signature := _signature(name, content)) not in self._ours:
            with self._log.open("a") as log:
                log.write(f"\n{signature}")
            self._ours.add(signature)
        write_atomically(self.path / name, content)
        self._written.add(name)

    def _source_file(self, name: str) -> Path:
        return self.records / "sources" / _signature(name, b"")[:32]

    def came_from_elsewhere(self, name: str, sources: Iterable[str]) -> bool:
        """Tell whether a result is there, and was made from none of these sources."""
        record = self._source_file(name)
        if not (record.is_file() and (self.path / name).exists()):
            return False
        return not {_signature(x, b"") for x in sources} & set(record.read_text("latin-1").split())

    def note_sources(self, name: str, sources: Iterable[str]) -> None:
        """Record what a result was made from, by digests of any texts that identify that."""
        (record := self._source_file(name)).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(record, " ".join(_signature(x, b"") for x in sources).encode())

    def remove_stale(self, patterns: Iterable[str]) -> None:
        """Remove the results of earlier runs that match a pattern and were not written again."""
        for path in [path for pattern in patterns for path in self.path.glob(pattern)]:
            name = path.relative_to(self.path).as_posix()
            if name not in self._written and self.is_ours(name):
                path.unlink()
