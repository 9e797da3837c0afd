import igl.predicates
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry.crossings import (
    crossing_pairs,
    gather,
    overlapping_boxes,
    winding_number,
)
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from tests import solids

SEEDS = st.integers(0, 2**32 - 1)
SURFACE = trimesh.creation.icosphere(2).apply_scale([15, 6, 3])


def as_set(pairs):
    return set(map(tuple, np.sort(pairs).tolist()))


@given(SEEDS, st.integers(1, 70), st.sampled_from([2, 3]))
def test_boxes_match_a_test_of_all_pairs(seed, n_boxes, dim):
    low, sides = np.random.default_rng(seed).integers(0, [[[9]], [[4]]], (2, dim, n_boxes)) / 3
    reaches = (low[:, :, None] <= (low + sides)[:, None] + 1e-12).all(axis=0)
    found = overlapping_boxes(low, low + sides).T
    assert as_set(found) == as_set(np.argwhere(np.triu(reaches & reaches.T, 1)))
    assert len(found) == len(as_set(found))


@settings(max_examples=15)
@given(SEEDS, st.floats(0, 0.8), st.sampled_from([1e-6, 1, 1e6]))
def test_crossings_match_exact_predicates(seed, noise, unit):
    moves = np.random.default_rng(seed).normal(scale=noise, size=SURFACE.vertices.shape)
    vertices = SURFACE.vertices + moves
    exact = igl.predicates.find_self_intersections(vertices, SURFACE.faces)[1]
    assert as_set(crossing_pairs(unit * vertices, SURFACE.faces)) == as_set(exact.reshape(-1, 2))


@given(SEEDS)
def test_rounding_makes_no_crossings_on_flat_faces(seed):
    box = SolidShapes(*solids.block([3, 2, 1], (4, 3, 2)), equip=False)
    turned = Rotation.random(random_state=seed).apply(box.vertices) + 100
    assert not len(crossing_pairs(turned, box.faces))


@pytest.mark.parametrize(
    ("vertices", "faces", "crosses"),
    [
        ([[0, 0], [2, 0], [1, -1], [1, 1]], [[0, 1], [2, 3]], True),
        ([[0, 0], [2, 0], [1, 0], [1, 1]], [[0, 1], [2, 3]], True),
        ([[0, 0], [2, 0], [2.01, 0], [3, 0]], [[0, 1], [2, 3]], False),
        ([[0, 0], [2, 0], [1, 0]], [[0, 1], [1, 2]], True),
        ([[0, 0], [2, 0], [1, 0.01]], [[0, 1], [1, 2]], False),
        ([[0, 0, 0], [2, 0, 0], [1, 2, 0], [1, 1, 0]], [[0, 1, 2], [1, 0, 3]], True),
        ([[0, 0, 0], [2, 0, 0], [1, 2, 0], [1, 1, 0.01]], [[0, 1, 2], [1, 0, 3]], False),
    ],
)
def test_touching_and_folding_count_but_sharing_does_not(vertices, faces, crosses):
    assert len(crossing_pairs(np.array(vertices, float), np.array(faces))) == crosses


@pytest.mark.parametrize("dim", [2, 3])
def test_winding_is_the_share_of_a_small_ball_that_is_inside(dim):
    box = SolidShapes(*solids.block(2, (1,) * dim), equip=False)
    points = np.array([[0.1, 0.2, 0.3], [3, 0, 0], [1, 0.2, 0.3], [1, 1, 0.3]])[:, :dim]
    windings = [winding_number(gather(box.vertices, box.faces), point) for point in points]
    assert windings == pytest.approx([1, 0, 1 / 2, 1 / 4])
