"""Simulated s-reps, scenes and branched objects for the tests."""

import numpy as np
from scipy.spatial.transform import Rotation

from mrep_geomstats.surface import Lattice, implied_surface, rasterise
from mrep_geomstats.surface.layout import Figure, Layout
from mrep_geomstats.surface.spokes import spokes_from_atoms
from tests import reference, shapes

BRANCHED = Layout([Figure("1", "3x8"), Figure("2", "3x4", parent="1")])


def sreps(n_models, lattice=(3, 8), seed=0):
    """S-reps whose spokes each have a length of their own."""
    models = shapes.cohort(n_models, lattice, seed=seed)
    spokes = np.array([spokes_from_atoms(model, Lattice(*lattice)) for model in models])
    spokes[..., 3] *= np.exp(np.random.default_rng(seed).normal(0, 0.15, spokes.shape[:2]))
    return spokes


def turn(degrees, axis="y"):
    return Rotation.from_euler(axis, degrees, degrees=True).as_matrix()


def branched(bend=0.0, swing=0.0, length=1.0, sunk=0.0):
    """A slab whose ends rise by `bend` mm, with a fin on its top that follows it.

    The fin leans by `swing` degrees from the slab's normal, and is `length` times as long.
    """
    parent = shapes.slab(3, 8, bend)
    parent[:, 1] *= 1.3 + 0.02 * parent[:, 0]
    child = shapes.slab(3, 4)
    child[:, :4] *= [0.4, 0.55, 1, 0.7]
    child[:, 0] = (child[:, 0] + 5.2) * length
    slope = np.degrees(np.arctan(2 * bend * 7 / 13**2))
    foot = np.array([7, 0, bend * (7 / 13) ** 2]) + turn(-slope) @ [0, 0, 2.6 - sunk]
    return np.r_[parent, reference.similarity(1.0, turn(swing - slope - 90), foot, child)]


def label_map(model, layout=BRANCHED, step=0.7):
    """Label each figure by its name. A protrusion yields to its parent, and a hollow does not."""
    meshes = [
        implied_surface(m, x.lattice)
        for m, x in zip(layout.split(model), layout.figures, strict=True)
    ]
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    affine = np.diag([step, step, step, 1])
    affine[:3, 3] = vertices.min(axis=0) - 3 * step
    labels = np.zeros((np.ptp(vertices, axis=0) / step).astype(int) + 7, np.int16)
    for figure, mesh in zip(layout.figures, meshes, strict=True):
        free = labels != 0 if figure.indentation else labels == 0
        labels[rasterise(mesh, labels.shape, affine) & free] = int(figure.name)
    return labels, affine


def doubled(models):
    """M-reps as the s-reps with two equal spokes an atom."""
    return np.concatenate([models[..., :7], models[..., [0, 1, 2, 3, 7, 8, 9]]], axis=-2)
