"""Tensor volumes: NIfTI in three orders, FSL's eigenvalue and eigenvector files, and NRRD."""

import io
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import nrrd
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import polar

from mrep_geomstats.io.files import PathLike, reading, split_name
from mrep_geomstats.io.images import NRRD_ENDINGS, nrrd_signs, read_image, read_nrrd_header
from mrep_geomstats.surface.grids import check_affine
from mrep_geomstats.tracts.averages import is_usable
from mrep_geomstats.tracts.volumes import TensorVolume

#: For each order of six components, which one each of the nine entries is.
ORDERS = {
    "fsl": [0, 1, 2, 1, 3, 4, 2, 4, 5],
    "mrtrix": [0, 3, 4, 3, 1, 5, 4, 5, 2],
    "lower": [0, 1, 3, 1, 2, 4, 3, 4, 5],
}
FRAMES = "world", "lps", "voxel", "fsl", "header"
LPS = np.diag([-1.0, -1.0, 1.0])

_USUAL_FRAMES = {"fsl": "fsl", "mrtrix": "world", "lower": "voxel"}
_SYMMETRIC_MATRIX = 1005
_EIGEN_FILE = re.compile(r"(.*)[LV][123](\.nii(?:\.gz)?)")


class Frames(NamedTuple):
    """The axes that a file's tensors may be in, and the name of those that were taken.

    Each matrix has the axes as its columns, in RAS.
    """

    matrices: dict[str, NDArray]
    chosen: str


def check_choice(option: str, value: str | None, choices: Iterable[str]) -> None:
    """Refuse a value that an option does not have."""
    if value is not None and value not in choices:
        raise ValueError(f"--{option} must be one of {', '.join(choices)}; got {value!r}")


def _grid_frames(affine: NDArray) -> dict[str, NDArray]:
    linear = check_affine(affine)[:3, :3]
    axes = polar(linear / np.linalg.norm(linear, axis=0))[0]
    fsl = axes * [-np.sign(np.linalg.det(axes)), 1, 1]
    return {"world": np.eye(3), "fsl": fsl, "voxel": axes, "lps": LPS}


def _eigen_file(path: Path) -> Path | None:
    """Return one of FSL's eigenvector files, if the path is one, their prefix or their folder."""
    if path.is_file():
        if not _EIGEN_FILE.fullmatch(path.name):
            return None
        with reading(path, "a NIfTI image"):  # V1 may also stand for a first visit
            return None if nib.load(path).shape[3:][-1:] == (6,) else path  # type: ignore[attr-defined]
    folder, start = (path, "") if path.is_dir() else (path.parent, f"{path.name.rstrip('_')}_V1.")
    found = [file for file in folder.glob("[!.]*V1.nii*") if file.name.startswith(start)]
    if path.is_dir() and len(found) != 1:
        raise ValueError(
            f"the folder {path.name} has {len(found)} files like dti_V1.nii.gz, not one"
        )
    return _eigen_file(found[0]) if found and found[0].is_file() else None


def _read_eigen_files(path: Path) -> tuple[NDArray, NDArray]:
    """Sum L V V^T over FSL's three pairs of files, into components in FSL's order."""
    names = [f"{kind}{k}" for k in "123" for kind in "LV"]
    paths = [path.with_name(_EIGEN_FILE.sub(rf"\g<1>{name}\g<2>", path.name)) for name in names]
    images = [read_image(file) for file in paths]
    first, affine = images[0]
    for file, (values, grid), tail in zip(paths, images, [(), (3,)] * 3, strict=True):
        if values.shape != (*first.shape[:3], *tail) or not np.allclose(grid, affine, 0, 1e-3):
            raise ValueError(f"{file.name} has another grid or shape than dtifit gives it")
    pairs = [(images[k][0], images[k + 1][0]) for k in (0, 2, 4)]
    with np.errstate(invalid="ignore"):
        components = [
            sum(value * vector[..., i] * vector[..., j] for value, vector in pairs)
            for i, j in zip(*np.triu_indices(3), strict=True)
        ]
    return np.stack(components, axis=-1), affine


def _components(values: NDArray, name: str, sizes: tuple[int, ...]) -> NDArray:
    """Return a volume's values as [i, j, k, n], where n must be one of the sizes."""
    tail = [size for size in values.shape[3:] if size != 1]
    if np.prod(tail) not in sizes or (len(tail) > 1 and tail != [3, 3]):
        size = " x ".join(map(str, values.shape))
        raise ValueError(f"{name} is no tensor volume: it is {size}, not 6 components a voxel")
    if values.dtype.kind not in "fiu":
        raise ValueError(f"{name} is no tensor volume: its values are not real numbers")
    return values.reshape(*values.shape[:3], -1)


def _read_nrrd(path: Path) -> tuple[NDArray, NDArray, str | None, NDArray]:
    """Return the components, the affine, the order if it is stated, and the measurement frame."""
    header, (values, affine) = read_nrrd_header(path), read_image(path)
    kinds = " ".join(header.get("kinds", ())).lower()
    masked = "3d-masked" in kinds
    values = _components(values, path.name, (7, 10) if masked else (6, 9))
    if masked:
        values = np.where(values[..., :1] >= 0.5, values[..., 1:], 0)
    frame = np.asarray(header.get("measurement frame", np.eye(3)), dtype=float)
    if frame.shape != (3, 3) or not np.isfinite(frame).all() or np.linalg.matrix_rank(frame) < 3:
        raise ValueError(f"the measurement frame of {path.name} is not three independent axes")
    order = "fsl" if "symmetric-matrix" in kinds else None
    return values, affine, order, nrrd_signs(header)[:, None] * frame.T


def _positive_shares(values: NDArray, name: str) -> dict[str | None, float]:
    """Return, for each order, the share of a sample of the tensors that is positive definite."""
    filled = np.argwhere(values.any(axis=-1) & np.isfinite(values).all(axis=-1))
    if not len(filled):
        raise ValueError(f"every tensor of {name} is zero or NaN")
    sample = values[tuple(filled[:: len(filled) // 20_000 + 1].T)]
    orders: dict = ORDERS if values.shape[-1] == 6 else {None: np.arange(9)}
    return {key: is_usable(sample[:, at].reshape(-1, 3, 3)).mean() for key, at in orders.items()}


def _check_order(values: NDArray, order: str | None, name: str) -> None:
    """Refuse a missing order, and one that leaves most tensors indefinite."""
    shares = _positive_shares(values, name)
    best = max(shares, key=lambda key: shares[key])
    advice = f"--order {best} leaves {1 - shares[best]:.0%} indefinite"
    if order not in shares:
        raise ValueError(
            f"{name} does not state the order of its six components: give --order fsl (xx xy xz "
            f"yy yz zz), mrtrix (xx yy zz xy xz yz) or lower (xx xy yy xz yz zz); {advice}"
        )
    if shares[order] < max(0.5, shares[best] - 0.2):
        read = f"in the order {order}, " if order else ""
        advice = advice if shares[best] >= 0.5 else "no order does better than half: mask it first"
        raise ValueError(
            f"{read}{1 - shares[order]:.0%} of the tensors of {name} are not positive definite; "
            f"{advice}"
        )


def _to_world(values: NDArray, order: str | None, frame: NDArray) -> NDArray:
    """Compute M D M^T a layer at a time, in the precision of the file."""
    entries = np.eye(values.shape[-1])[:, ORDERS[order] if order else slice(None)]
    matrices = frame @ entries.reshape(-1, 3, 3) @ frame.T
    linear = ((matrices + matrices.mT) / 2).reshape(-1, 9)
    tensors = np.empty((*values.shape[:3], 9), np.result_type(values.dtype, np.float32))
    with np.errstate(invalid="ignore"):
        for k in range(values.shape[1]):
            tensors[:, k] = np.ascontiguousarray(values[:, k], dtype=float) @ linear
    return tensors.reshape(*values.shape[:3], 3, 3)


def read_tensors_and_frames(
    path: PathLike, order: str | None = None, frame: str | None = None
) -> tuple[TensorVolume, Frames]:
    """Do as :func:`read_tensors`, and also return the frames that the file could have meant."""
    check_choice("order", order, ORDERS)
    check_choice("frame", frame, FRAMES)
    path, own_frames = Path(path), {}
    if eigen_file := _eigen_file(path):
        (values, affine), order = _read_eigen_files(eigen_file), "fsl"
    elif split_name(path)[1] in NRRD_ENDINGS:
        values, affine, stated, own_frames["header"] = _read_nrrd(path)
        order = order or stated
    else:
        values, affine = read_image(path)
        values = _components(values, path.name, (6,))
        with reading(path, "a NIfTI or MGZ image"):
            header = nib.load(path).header
        if isinstance(header, nib.Nifti1Header) and header["intent_code"] == _SYMMETRIC_MATRIX:
            order = order or "lower"
    order = order if values.shape[-1] == 6 else None
    _check_order(values, order, path.name)
    matrices = own_frames | _grid_frames(affine)
    frame = frame or ("header" if own_frames else _USUAL_FRAMES[str(order)])
    check_choice("frame", frame, matrices)
    return TensorVolume(_to_world(values, order, matrices[frame]), affine), Frames(matrices, frame)


def read_tensors(
    path: PathLike, order: str | None = None, frame: str | None = None
) -> TensorVolume:
    """Read a tensor volume, and turn its tensors into world axes.

    Parameters
    ----------
    path : path
        A NIfTI or NRRD file. For FSL's ``L1`` to ``V3`` files: any of them, their prefix, or
        their folder.
    order : {"fsl", "mrtrix", "lower"}
        Order of six components. It is needed unless the file states it, and overrides that.
    frame : {"world", "lps", "voxel", "fsl", "header"}
        Axes of the stored tensors. By default a NRRD header's measurement frame, and otherwise
        fsl, world and voxel for the three orders.

    Returns
    -------
    volume : TensorVolume
        The tensors, in RAS.

    Raises
    ------
    ValueError
        If the order is not known, or leaves most tensors indefinite.
    """
    return read_tensors_and_frames(path, order, frame)[0]


def encode_tensors(volume: TensorVolume) -> bytes:
    """Return the content of a NRRD file, with its order and frame. Unusable voxels are 0."""
    rows, columns = np.triu_indices(3)
    values = np.where(volume.usable[..., None], volume.tensors[..., rows, columns], 0)
    header = {
        "space": "right-anterior-superior",
        "kinds": ["3D-symmetric-matrix", "space", "space", "space"],
        "space directions": np.r_[np.full((1, 3), np.nan), volume.affine[:3, :3].T],
        "space origin": volume.affine[:3, 3],
        "measurement frame": np.eye(3),
    }
    content = io.BytesIO()
    nrrd.write(content, np.moveaxis(values, -1, 0), header, compression_level=1)
    return content.getvalue()


def spool(volume: TensorVolume) -> TensorVolume:
    """Move a volume's tensors from memory to a nameless temporary file, which goes when it does."""
    tensors = volume.tensors
    with tempfile.TemporaryFile() as file:
        tensors.tofile(file)
        return TensorVolume(np.memmap(file, tensors.dtype, "r", shape=tensors.shape), volume.affine)
