import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrep_geomstats.geometry._solids import motion
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from tests import solids

BAR, CELLS = solids.block([12, 0.8], (24, 2))


def both_kinds(dim):
    bar, cells = solids.block([12, 0.8, 0.8][:dim], (24, 2, 1)[:dim])
    return SolidShapes(bar, cells, equip=False)


def kinds(space, point):
    return [failure.kind for failure in space.find_failures(point)]


def test_a_local_singularity_is_found_where_it_is():
    space, point = SolidShapes(BAR, CELLS), BAR.copy()
    point[37, 0] += 0.7
    (failure,) = space.find_failures(point)
    assert failure.kind == "local singularity"
    assert set(failure.vertices) == set(CELLS[solids.volumes(point, space.simplices) < 0].ravel())
    assert np.abs(failure.places - point[37]).max() < 0.5


@pytest.mark.parametrize("dim", [2, 3])
def test_sides_that_change_places_cross_in_the_interior(dim):
    space = both_kinds(dim)
    point = space.vertices.copy()
    point[:, 1] *= np.minimum(np.abs(point[:, 0]) - 1.2, 1)
    point[:, 2:] *= 1 + 0.3 * np.sign(space.vertices[:, 1:2])
    assert kinds(space, point)[:2] == ["local singularity", "interior crossing"]
    assert np.abs(space.find_failures(point)[1].places[:, 0]).max() < 1.5


@pytest.mark.parametrize("dim", [2, 3])
def test_ends_that_overlap_cross_in_the_exterior(dim):
    space = both_kinds(dim)
    point = solids.rolled(space.vertices, 380, rise=0.3, flare=0.3)
    (failure,) = space.find_failures(point)
    assert failure.kind == "exterior crossing"
    assert np.abs(space.vertices[failure.vertices, 0]).min() >= 4.5
    assert np.linalg.norm(failure.places - point[0], axis=1).max() < 1.6


def test_a_closed_surface_tells_the_crossings_apart_too():
    solid = both_kinds(3)
    space = SolidShapes(solid.vertices, solid.faces)
    assert kinds(space, solids.rolled(space.vertices, 380, 0.3, 0.3)) == ["exterior crossing"]
    dented = space.vertices.copy()
    dented[np.argmin(np.linalg.norm(dented - [0, 0, 0.4], axis=1))] = [0.1, 0.05, -0.6]
    assert kinds(space, dented) == ["interior crossing"]
    assert not space.belongs(-space.vertices)


def test_a_part_inside_another_is_not_valid():
    square, cells = solids.block(1, (1, 1))
    space = SolidShapes(np.r_[square, square + 2], np.r_[cells, cells + 4])
    assert kinds(space, np.r_[square, square / 2]) == ["exterior crossing"]


@given(st.integers(0, 2**32 - 1), st.floats(0, 0.12), st.floats(300, 400), st.sampled_from([2, 3]))
def test_belongs_agrees_with_an_independent_check(seed, noise, degrees, dim):
    space, rng = both_kinds(dim), np.random.default_rng(seed)
    point = solids.rolled(space.vertices, degrees) + (noise + 1e-3) * rng.normal(size=space.shape)
    assert space.belongs(point) == solids.is_valid(space, point) == (not kinds(space, point))


def test_belongs_takes_batches_and_refuses_anything_else():
    space = SolidShapes(BAR, CELLS)
    batch = np.array([[BAR, 1e-9 * BAR], [BAR * [1, -1], BAR * np.nan]])
    assert space.belongs(batch).tolist() == [[True, True], [False, False]]
    assert not space.belongs(BAR[1:])
    assert space.belongs(space.random_point(3, bound=50)).all()


def test_simplices_may_come_in_either_orientation():
    space = both_kinds(3)
    assert (solids.volumes(space.vertices, space.simplices) > 0).all()
    assert np.linalg.det(space.vertices[space.faces]).sum() / 6 == pytest.approx(12 * 0.8 * 0.8)


@pytest.mark.parametrize(
    ("vertices", "simplices", "message"),
    [
        (BAR, CELLS[:, :2], "Expected triangles"),
        (BAR, CELLS + 1, "indices of vertices"),
        (np.r_[BAR, [[9, 9]]], CELLS, "Vertex 75 belongs to no simplex"),
        (BAR * [1, np.nan], CELLS, "NaN"),
        (BAR * [1, 0], CELLS, "reference shape is no valid solid: local"),
        (solids.rolled(BAR, 400), CELLS, "reference shape is no valid solid: exterior"),
        (BAR, np.r_[CELLS, CELLS[:1]], "More than two"),
        (np.c_[BAR, BAR[:, 0]], CELLS, "closed surface"),
        (np.zeros((20_001, 2)), CELLS, "limit"),
    ],
)
def test_a_bad_mesh_is_refused(vertices, simplices, message):
    with pytest.raises(ValueError, match=message):
        SolidShapes(vertices, simplices)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("clears", [True, False])
def test_a_collision_between_valid_frames_is_noticed(dim, clears):
    cube, cells = solids.block(1, (1,) * dim)
    way = np.array(
        [[-70.0, 1.001 if clears else 0.999, 0.3], [90, 1.001 if clears else 0.999, 0.3]]
    )
    piece = np.array([np.r_[cube, cube + shift[:dim]] for shift in way])
    space = SolidShapes(piece[0], np.r_[cells, cells + len(cube)])
    assert space.belongs(piece).all()
    assert motion.is_valid(space.metric._lift.contacts, piece[None]) == clears


@pytest.mark.parametrize("lean", [0, 0.01])
def test_a_cell_that_is_flat_for_an_instant_is_noticed(lean):
    mesh = SolidShapes(BAR, CELLS).mesh
    assert motion.keeps_cells(mesh, np.array([BAR, BAR @ [[-2.3, lean], [-lean, -2.3]]])) == (
        lean > 0
    )
