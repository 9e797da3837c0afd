import pickle

import numpy as np
import pytest
from geomstats.geometry.product_manifold import ProductManifold
from numpy.testing import assert_allclose

from mrep_geomstats.geometry import MedialAtoms, MReps
from tests import shapes
from tests.geometry.peers import on_numpy


def test_atoms_are_a_geomstats_product():
    space = MedialAtoms()
    assert isinstance(space, ProductManifold)
    names = [type(factor).__name__ for factor in space.factors]
    assert names == ["Euclidean", "PositiveReals", "Hypersphere", "Hypersphere"]
    assert (space.dim, space.shape, space.mean_radius) == (8, (10,), 1.0)


def test_unit_mean_radius_gives_the_stock_product_metric():
    a, b = shapes.cohort(2, spread=0.4)
    ours, stock = MedialAtoms().metric, on_numpy(ProductManifold(MedialAtoms().factors).metric)
    assert_allclose(ours.log(b, a), stock.log(b, a), atol=1e-10)
    assert_allclose(ours.dist(a, b), stock.dist(a, b))


def test_from_data_takes_arithmetic_means_and_pickles():
    models = shapes.cohort(5)
    space = pickle.loads(pickle.dumps(MReps.from_data(models)))
    assert_allclose(space.mean_radii, models[..., 3].mean(axis=0))
    assert space.metric.injectivity_radius() == pytest.approx(np.pi * space.mean_radii.min())


def test_belongs_takes_single_precision_and_rejects_each_fault():
    models = shapes.cohort(5)
    models[1, 0, 3] = 0
    models[2, 3, 0] = np.nan
    models[3, 5, 7:] *= 1.01
    assert MReps(24).belongs(models.astype(np.float32)).tolist() == [True, *[False] * 3, True]
    assert not MReps(23).belongs(models).any()


@pytest.mark.parametrize("arguments", [(0,), (2.5,), (3, [1, 2]), (2, [1, 0]), (2, [1, np.nan])])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match=r"n_atoms|radi"):
        MReps(*arguments)
