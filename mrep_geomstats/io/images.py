"""Volumes: NIfTI, MGZ and NRRD."""

import gzip
import math
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io.files import PathLike, reading, split_name

NRRD_ENDINGS = (".nrrd", ".nhdr", ".seg.nrrd")
IMAGE_ENDINGS = (".nii", ".nii.gz", ".mgz", ".mgh", *NRRD_ENDINGS)
#: Four times a whole-body CT of 512 x 512 x 2048.
MAX_VOXELS = 2**31

_MILLIMETRES = {"m": 1e3, "cm": 10, "micron": 1e-3, "microns": 1e-3, "um": 1e-3}
_NRRD_SPACES = {
    ("right-anterior-superior", "ras", "scanner-xyz", "3d-right-handed"): (1, 1, 1),
    ("left-anterior-superior", "las"): (-1, 1, 1),
    ("left-posterior-superior", "lps"): (-1, -1, 1),
}


def _check_size(shape: tuple[int, ...]) -> None:
    if math.prod(map(int, shape)) > MAX_VOXELS:
        size = " x ".join(map(str, shape))
        raise ValueError(f"the image is too large: {size} voxels, over the limit of {MAX_VOXELS:,}")


def nrrd_signs(header: dict) -> NDArray:
    """Return the signs, shape [3], that take the axes of a NRRD file's space to RAS."""
    space = header.get("space", "ras").lower()
    for names, signs in _NRRD_SPACES.items():
        if space in names:
            return np.array(signs)
    raise ValueError(f"its space is {space!r}; only RAS, LAS and LPS are understood")


def read_nrrd_header(path: Path) -> dict:
    """Read the header of a NRRD file whose size is within the limit."""
    with reading(path, "NRRD"):
        header = nrrd.read_header(str(path))
        sizes = header["sizes"]
    _check_size(sizes)
    return header


def _read_nrrd(path: Path) -> tuple[NDArray, NDArray]:
    header = read_nrrd_header(path)
    signs = nrrd_signs(header)
    if "space directions" not in header and "spacings" not in header:
        raise ValueError("its header gives neither space directions nor spacings")
    with reading(path, "a NRRD volume"):
        values, _ = nrrd.read(str(path))
        if "space directions" in header:
            directions = np.asarray(header["space directions"], dtype=float)
            spatial = np.flatnonzero(np.isfinite(directions).all(axis=1))
            directions = directions[spatial]
        else:
            spatial = np.flatnonzero(np.isfinite(header["spacings"]))[:3]
            directions = np.diag(header["spacings"][spatial])
        affine = np.eye(4)
        affine[:3] = signs[:, None] * np.c_[directions.T, header.get("space origin", np.zeros(3))]
        affine[:3] *= _MILLIMETRES.get(header.get("space units", ["mm"])[0], 1)
        return np.moveaxis(values, spatial, [0, 1, 2]), affine


def read_image(path: PathLike) -> tuple[NDArray, NDArray]:
    """Read a volume.

    Parameters
    ----------
    path : path
        A NIfTI, MGZ or NRRD file, of at most 2^31 values.

    Returns
    -------
    values : array-like, shape=[i, j, k, ...]
        The voxels, with the three axes of space first.
    affine : array-like, shape=[4, 4]
        Takes voxel indices to RAS millimetres.
    """
    path = Path(path)
    if split_name(path)[1] not in IMAGE_ENDINGS:
        raise ValueError(f"{path.name} is no image, which ends in {', '.join(IMAGE_ENDINGS)}")
    if split_name(path)[1] in NRRD_ENDINGS:
        return _read_nrrd(path)
    with reading(path, "a NIfTI or MGZ image"):
        image = nib.load(path, mmap=False)
    assert isinstance(image, nib.spatialimages.SpatialImage)
    _check_size(image.shape)
    with reading(path, "a NIfTI or MGZ image"):
        affine = np.array(image.affine, dtype=float)
        if isinstance(image.header, nib.Nifti1Header):
            affine[:3] *= {1: 1e3, 3: 1e-3}.get(int(image.header["xyzt_units"]) & 7, 1)  # m, µm
        return np.asanyarray(image.dataobj), affine


def encode_nifti(values: NDArray, affine: NDArray) -> bytes:
    """Return the content of a ``.nii.gz`` file. A mask is stored as bytes."""
    image = nib.Nifti1Image(values.astype(np.uint8) if values.dtype == bool else values, affine)
    image.header.set_xyzt_units("mm")
    return gzip.compress(image.to_bytes(), compresslevel=6, mtime=0)
