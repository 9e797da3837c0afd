"""Simulated objects that owe nothing to the package's own surface."""

import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation


def banana(seed=0, sides=(1, 1, 1), turn=(0, 0, 0), size=1.0):
    """A bent, tapered and twisted solid of about 36 x 14 x 8 mm: its mask and affine."""
    length, bend, taper, twist = np.array([18, 7, 0.3, 3]) * np.random.default_rng(seed).uniform(
        0.85, 1.15, 4
    )
    half = np.ceil(size * np.array([27, 20, 16]) / sides).astype(int)
    affine = np.diag([*sides, 1.0])
    affine[:3, 3] = -half * sides
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices(2 * half + 1), 0, -1))
    x, y, z = np.moveaxis(points @ Rotation.from_rotvec(turn).as_matrix() / size, -1, 0)
    u = np.clip(x / length, -1.5, 1.5)
    y, z = y - bend * (u**2 - 0.3), z - twist * u**3
    return u**2 + ((y / 7) ** 2 + (z / 4) ** 2) / (1 - taper * u) ** 2 < 1, affine


def kidney(seed, sides=(0.8, 0.8, 5)):
    """A bean of about 110 x 60 x 45 mm with a hilum, tilted across thick slices."""
    rng = np.random.default_rng(seed)
    a, b, c = np.array([23, 30, 55]) * rng.uniform(0.88, 1.12, 3)
    half = np.ceil(np.array([52, 52, 72]) / sides).astype(int)
    affine = np.diag([*sides, 1.0])
    affine[:3, 3] = -half * sides
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices(2 * half + 1), 0, -1))
    turn = Rotation.from_rotvec(rng.normal([0.25, 0.15, 0.5], 0.1))
    x, y, z = np.moveaxis(points @ turn.as_matrix(), -1, 0)
    y = y - 10 * (z / c) ** 2
    body = (x / a / (1 + 0.15 * z / c)) ** 2 + (y / b) ** 2 + (z / c) ** 2 < 1
    return body & (((x - 4) / 14) ** 2 + ((y - b) / 14) ** 2 + (z / 18) ** 2 > 1), affine


def write(path, mask, affine):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(mask.astype(np.uint8) if mask.dtype == bool else mask, affine), path)
    return path


def farthest(model_a, model_b):
    """The largest distance between corresponding hubs or tips."""

    def points(m):
        hubs, radii = m[..., :3], m[..., 3:4]
        return np.stack([hubs, hubs + radii * m[..., 4:7], hubs + radii * m[..., 7:]], axis=-2)

    return np.linalg.norm(points(model_a) - points(model_b), axis=-1).max()
