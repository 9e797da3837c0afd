import numpy as np
import pytest
from geomstats.geometry.product_manifold import ProductManifold
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import MReps, SimilarityAction
from mrep_geomstats.geometry.medial_spaces import SReps
from mrep_geomstats.learning import PGA, MRepAlignment
from tests import shapes, skeletons


def doubled(models):
    return np.concatenate([models[..., :7], models[..., [0, 1, 2, 3, 7, 8, 9]]], axis=-2)


@given(st.integers(0, 10**6))
def test_mreps_embed_isometrically(seed):
    models = shapes.cohort(3, (2, 3), spread=0.5, seed=seed)
    medial, skeletal = MReps.from_data(models).metric, SReps.from_data(doubled(models)).metric
    assert_allclose(skeletal.dist_pairwise(doubled(models)), medial.dist_pairwise(models))
    assert_allclose(skeletal.log(*doubled(models[:2])), doubled(medial.log(*models[:2])))


def test_geodesics_are_those_of_the_stock_product():
    a, b = skeletons.sreps(2)
    stock = ProductManifold(SReps(1).base_manifold.factors, point_ndim=1).metric
    assert_allclose(SReps(66).metric.log(b, a), stock.log(b, a), atol=1e-9)


def test_equal_spokes_give_the_alignment_and_the_variances_of_mreps():
    models = shapes.scatter(shapes.cohort(9, spread=0.3))
    medial = MRepAlignment(MReps(24)).fit_transform(models)
    skeletal = MRepAlignment(SReps(48)).fit_transform(doubled(models))
    assert_allclose(skeletal, doubled(medial), atol=1e-8)
    expected = PGA(MReps(24)).fit(medial).explained_variance_
    assert_allclose(PGA(SReps(48)).fit(skeletal).explained_variance_, expected)


def test_no_rotation_improves_the_alignment_of_unequal_spokes():
    alignment = MRepAlignment(SReps(18))
    aligned = alignment.fit_transform(skeletons.sreps(6, (2, 3)))
    space = alignment.space_

    def cost(turns):
        rotations = Rotation.from_rotvec(0.1 * turns.reshape(-1, 3)).as_matrix()
        moved = SimilarityAction(space)((1.0, rotations, np.zeros(3)), aligned)
        return np.sum(space.metric.dist_pairwise(moved) ** 2)

    assert minimize(cost, np.zeros(18)).fun > (1 - 1e-6) * cost(np.zeros(18))


def test_generated_sreps_keep_their_shared_hubs_and_ignore_units():
    models = skeletons.sreps(8)
    pga = PGA(SReps(66)).fit(models)
    generated = pga.inverse_transform(3 * np.sqrt(pga.explained_variance_))
    assert_allclose(generated[:24, :3], generated[24:48, :3], atol=1e-10)
    in_metres = PGA(SReps(66)).fit(models * np.r_[[1e-3] * 4, 1, 1, 1])
    assert_allclose(1e6 * in_metres.explained_variance_, pga.explained_variance_)


def test_atoms_are_no_spokes():
    with pytest.raises(ValueError, match="7"):
        SReps.from_data(shapes.cohort(2))
