"""What the readers of skeletal models share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrep_geomstats.io.files import check_size, reading

MAX_BYTES = 2**24
LARGEST = 1e12  # of any number in a file


def shown_name(path: Path) -> str:
    """Name a file in a message: with its folder, if it is one of many ``header.xml``."""
    header = path.name.lower() == "header.xml"
    return f"{path.absolute().parent.name}/{path.name}" if header else path.name


def read_bytes(path: Path) -> bytes:
    """Read a file of at most 16 MiB."""
    check_size(path, MAX_BYTES)
    with reading(path, "a skeletal model"):
        return path.read_bytes()


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{shown_name(path)}, {error}") from error
