"""The ``.npz`` container: named arrays with a kind and a format version, and no pickles."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io.files import PathLike, check_size, reading

FORMAT_VERSION = 1
MAX_BYTES = 2**33

Arrays = dict[str, NDArray]


def encode_archive(kind: str, arrays: Mapping[str, Any]) -> bytes:
    """Return the content of an ``.npz`` file. Entries that are None are left out."""
    entries = {"kind": kind, "format_version": FORMAT_VERSION, **arrays}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for key, value in entries.items():
            if value is not None:
                # An entry without a date, so that equal content gives equal bytes.
                with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as entry:
                    np.lib.format.write_array(entry, np.asarray(value), allow_pickle=False)
    return buffer.getvalue()


def read_archive(path: PathLike) -> tuple[str, Arrays]:
    """Return the kind and the arrays of an ``.npz`` file, of at most 8 GiB when unpacked."""
    path = Path(path)
    with reading(path, "an .npz file"), zipfile.ZipFile(path) as listing:
        size = sum(entry.file_size for entry in listing.infolist())
    check_size(path, MAX_BYTES, size)
    with reading(path, "an .npz file of plain arrays"), np.load(path, allow_pickle=False) as file:
        arrays = {key: np.asarray(file[key]) for key in file}
    if not {"kind", "format_version"} <= arrays.keys():
        raise ValueError(f"{path.name} was not written by mrep_geomstats")
    version = arrays.pop("format_version").tolist()
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{path.name} has format version {version}, and this release reads {FORMAT_VERSION}: "
            "upgrade mrep_geomstats"
        )
    return str(arrays.pop("kind")), arrays
