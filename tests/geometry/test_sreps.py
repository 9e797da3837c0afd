import pytest
from geomstats.geometry.product_manifold import ProductManifold
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mrep_geomstats.geometry import MReps
from mrep_geomstats.geometry.medial_spaces import SReps
from tests import shapes, skeletons
from tests.geometry.peers import on_numpy
from tests.skeletons import doubled


@given(st.integers(0, 10**6))
def test_mreps_embed_isometrically(seed):
    models = shapes.cohort(3, (2, 3), spread=0.5, seed=seed)
    medial, skeletal = MReps.from_data(models).metric, SReps.from_data(doubled(models)).metric
    assert_allclose(skeletal.dist_pairwise(doubled(models)), medial.dist_pairwise(models))
    assert_allclose(skeletal.log(*doubled(models[:2])), doubled(medial.log(*models[:2])))


def test_geodesics_are_those_of_the_stock_product():
    a, b = skeletons.sreps(2)
    stock = on_numpy(ProductManifold(SReps(1).base_manifold.factors, point_ndim=1).metric)
    assert_allclose(SReps(66).metric.log(b, a), stock.log(b, a), atol=1e-9)


def test_atoms_are_no_spokes():
    with pytest.raises(ValueError, match="7"):
        SReps.from_data(shapes.cohort(2))
