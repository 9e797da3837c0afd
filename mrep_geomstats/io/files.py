"""What all formats share: endings, atomic writes, and errors that name the cause."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]

# Messages end up in reports, so they name no folder.
_NO_FOLDER = ", nor its folder (the paths in a table are relative to the table)"


def as_paths(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """List one path, or several."""
    if hasattr(inputs, "to_csv") and getattr(inputs, "ndim", 1) == 2:
        raise TypeError("Expected paths. Save a table with to_csv, and give the path of that file.")
    paths = list(map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs))
    if sheets := [path for path in paths if path.suffix.lower() in (".xlsx", ".xls", ".ods")]:
        raise ValueError(f"{sheets[0].name} is a workbook: save it as 'CSV UTF-8'.")
    return paths


def split_name(path: PathLike) -> tuple[str, str]:
    """Split a file's name into its stem and its lower-case ending, such as ``.nii.gz``."""
    name = Path(path).name
    double = name.lower().endswith((".nii.gz", ".seg.nrrd", ".srep.json"))
    ending = "".join(Path(name).suffixes[-2:]) if double else Path(name).suffix
    return name.removesuffix(ending), ending.lower()


def write_atomically(path: PathLike, content: bytes) -> None:
    """Write a file whole or not at all, so that an interruption leaves the old one."""
    path = Path(path)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_size(path: Path, limit: int, size: int | None = None) -> None:
    """Refuse a file of more than `limit` bytes: on disk, or by its `size` when unpacked."""
    if path.is_file() and (path.stat().st_size if size is None else size) > limit:
        raise ValueError(f"{path.name} is too large: over the limit of {limit:,} bytes")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into a ValueError."""
    if not path.is_file():
        raise ValueError(
            f"there is no file {path.name}" + ("" if path.parent.is_dir() else _NO_FOLDER)
        )
    try:
        yield
    except PermissionError as error:
        raise ValueError(f"there is no permission to read {path.name}") from error
    except MemoryError:
        raise
    except Exception as error:
        detail = " ".join(str(error).replace(str(path), path.name).split())[:200]
        if isinstance(error, OSError) and error.filename:  # another file, which this one names
            detail = f"{error.strerror}: {Path(error.filename).name}"
        raise ValueError(
            f"{path.name} is truncated, damaged or not {kind} ({detail or type(error).__name__})"
        ) from error
