"""Simulated shapes, drawn from a model of real ones."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats import io
from mrep_geomstats.surface import find_faults, implied_surface, rasterise
from mrep_geomstats.surface.grids import affine_of
from mrep_geomstats.surface.lattice import LatticeLike

MODEL_PATH = Path(__file__).with_name("hippocampus_model.npz")


def load_hippocampus_model() -> io.ShapeModel:
    """Load the mean and modes of 185 real hippocampi, on a 3x8 lattice.

    The cases are from task 4 of the Medical Segmentation Decathlon, acquired and labelled at
    Vanderbilt University Medical Center (arXiv:1902.09063). Like them, the model is under
    CC BY-SA 4.0.

    Returns
    -------
    model : ShapeModel
        In millimetres, with size removed. Its `description` holds the credit.
    """
    return io.load(MODEL_PATH)


def make_hippocampi(n_samples: int = 86, rng: np.random.Generator | int | None = None) -> NDArray:
    r"""Draw simulated hippocampi, :math:`Exp_\mu(\sum_k z_k \sqrt{\lambda_k} v_k)`.

    The z are standard normal. A draw that is not a valid m-rep is replaced.

    Parameters
    ----------
    n_samples : int
        Number of models.
    rng : numpy.random.Generator or int
        Source of randomness, or its seed.

    Returns
    -------
    models : array-like, shape=[n_samples, 24, 10]
        Valid m-reps on a 3x8 lattice, in millimetres, in the frame of the mean.

    Examples
    --------
    >>> make_hippocampi(3, rng=0).shape
    (3, 24, 10)
    """
    if n_samples < 1:
        raise ValueError(f"At least one shape must be drawn, got {n_samples}.")
    rng, source = np.random.default_rng(rng), load_hippocampus_model()
    models: list[NDArray] = []
    while len(models) < n_samples:
        draws = source.generate(rng.normal(size=(n_samples - len(models), len(source.modes))))
        models += [model for model in draws if not find_faults(model, source.lattice)]
    return np.array(models)


def make_label_map(
    model: NDArray, lattice: LatticeLike, voxel_size: ArrayLike = 1.0
) -> tuple[NDArray, NDArray]:
    """Turn an m-rep into a simulated label map.

    Parameters
    ----------
    model : array-like, shape=[n_atoms, 10]
        An m-rep.
    lattice : Lattice, pair of int or str
        Its lattice.
    voxel_size : float or array-like, shape=[3]
        Sides of a voxel.

    Returns
    -------
    mask : array-like of bool, shape=[i, j, k]
        The voxels whose centres lie inside the implied surface, with a margin.
    affine : array-like, shape=[4, 4]
        Takes voxel indices to world coordinates.
    """
    surface, sides = implied_surface(model, lattice), np.broadcast_to(voxel_size, 3)
    first = np.floor(surface.vertices.min(axis=0) / sides) - 3
    shape = (np.ceil(surface.vertices.max(axis=0) / sides) + 4 - first).astype(int)
    affine = affine_of(np.diag(sides), first * sides)
    return rasterise(surface, tuple(shape), affine), affine
