import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import (
    AtomGroupAction,
    MedialAtoms,
    MReps,
    SimilarityAction,
    implied_boundary_points,
    reflect,
)
from tests import reference, shapes

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.floats(0.1, 10))
def test_a_similarity_moves_the_boundary_points_by_itself(seed, scale):
    models = shapes.cohort(2, seed=seed)
    rotations, shift = Rotation.random(2, random_state=seed).as_matrix(), np.array([1.0, -2, 3])
    moved = SimilarityAction(MReps(24))((scale, rotations, shift), models)
    assert_allclose(moved[1], reference.similarity(scale, rotations[1], shift, models[1]))
    expected = scale * implied_boundary_points(models[0]) @ rotations[0].T + shift
    assert_allclose(implied_boundary_points(moved[0]), expected, atol=1e-11)
    atoms = SimilarityAction(MedialAtoms())((scale, rotations[0], shift), models[0])
    assert_allclose(atoms, moved[0])


@given(seeds)
def test_the_atom_group_and_reflection_act_by_isometries(seed):
    rng = np.random.default_rng(seed)
    models = shapes.cohort(2, spread=0.5, seed=seed)
    turns = Rotation.random(48, random_state=seed).as_matrix().reshape(2, 24, 3, 3)
    element = rng.normal(size=(24, 3)), rng.uniform(0.2, 5, 24), *turns
    moved = AtomGroupAction()(element, models)
    assert_allclose(moved[0, 5, 7:], turns[1, 5] @ models[0, 5, 7:], atol=1e-14)
    assert_allclose(moved[0, :, 3], element[1] * models[0, :, 3])
    metric = MReps.from_data(models).metric
    assert_allclose([metric.dist(*moved), metric.dist(*reflect(models))], metric.dist(*models))
