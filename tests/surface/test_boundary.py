import igl
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import reflect
from mrep_geomstats.surface import Mesh, as_lattice, implied_surface, rasterise, subdivision
from tests import reference, shapes


@given(st.integers(2, 5), st.integers(2, 7), st.integers(0, 1000))
def test_the_surface_is_closed_and_meets_every_tip_and_normal(n_rows, n_columns, seed):
    model = shapes.cohort(1, (n_rows, n_columns), seed=seed)[0]
    surface = implied_surface(model, (n_rows, n_columns), subdivisions=2)
    spokes = np.r_[model[:, 4:7], model[:, 7:]]
    tips = np.tile(model[:, :3], (2, 1)) + np.tile(model[:, 3:4], (2, 1)) * spokes
    assert_allclose(surface.vertices[: len(tips)], tips, atol=1e-9, rtol=0)
    assert_allclose(np.cross(surface.normals[: len(tips)], spokes), 0, atol=1e-9)
    assert trimesh.Trimesh(surface.vertices, surface.faces, process=False).is_volume


def test_the_normals_are_those_that_the_triangles_converge_to():
    model = shapes.slab(3, 4, bend=3)
    spokes, errors = np.r_[model[:, 4:7], model[:, 7:]], []
    for level in (3, 6):
        surface = implied_surface(model, "3x4", level)
        measured = Mesh(surface.vertices, surface.faces).normals[: len(spokes)]
        errors.append(np.linalg.norm(measured - spokes, axis=1).max())
    assert errors[1] < min(0.01, errors[0] / 8)


def test_a_subdivision_of_the_cube_has_its_known_points():
    corners = 2.0 * np.indices((2, 2, 2)).reshape(3, -1).T - 1
    quads = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    refine, _ = subdivision.subdivide(np.array(quads))
    assert_allclose((refine @ corners)[:8], corners * 5 / 9)
    assert_allclose(np.sort(abs(refine @ corners)[8:20]), [[0, 0.75, 0.75]] * 12)
    assert_allclose(subdivision.limit_masks(np.array(quads))[0] @ corners, corners / 2)


def test_the_surface_follows_similarities_and_stays_outward_in_a_mirror():
    model, turn = shapes.slab(bend=3), Rotation.random(random_state=1).as_matrix()
    surface = implied_surface(model, "3x8")
    moved = implied_surface(reference.similarity(2, turn, np.ones(3), model), "3x8")
    assert_allclose(moved.vertices, 2 * surface.vertices @ turn.T + 1, atol=1e-9)
    assert_allclose(implied_surface(reflect(model), "3x8").volume, surface.volume)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_rasterising_agrees_with_the_winding_number(axis):
    surface, affine = implied_surface(shapes.slab(bend=3), "3x8", 2), np.eye(4)
    affine[:3] = np.c_[
        Rotation.from_rotvec([0.2, 0.1, 0.3]).as_matrix() * [1, -0.7, 1.3], [-9, 2, -9]
    ]
    centres = np.indices((20, 18, 16)).reshape(3, -1).T @ affine[:3, :3].T + affine[:3, 3]
    expected = igl.winding_number(surface.vertices, surface.faces, centres) > 0.5
    assert expected.sum() > 200
    assert (rasterise(surface, (20, 18, 16), affine, axis).ravel() == expected).all()


@pytest.mark.parametrize("text", ["3", "1x8", "3x", "axb", "30x30", (3, 8, 1), (2.5, 4)])
def test_bad_lattices_are_refused(text):
    with pytest.raises(ValueError, match="lattice"):
        as_lattice(text)
