"""geomstats' own learners work on m-reps."""

import os
import subprocess
import sys

import geomstats.backend as gs
import numpy as np
import pytest
from geomstats.geometry.euclidean import Euclidean
from geomstats.learning.frechet_mean import FrechetMean
from geomstats.learning.geometric_median import GeometricMedian
from geomstats.learning.kmeans import RiemannianKMeans
from geomstats.learning.mdm import RiemannianMinimumDistanceToMean
from geomstats.learning.pca import TangentPCA
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, IntrinsicMean
from tests import shapes


@pytest.fixture
def clusters():
    gs.random.seed(0)
    models, labels = shapes.cohort(20, (2, 3)), np.arange(20) % 2
    models[1::2, :, 3] *= 3
    return MReps.from_data(models), models, labels


def test_frechet_mean_converges_to_ours(clusters):
    space, models, _ = clusters
    stock = FrechetMean(space).set(epsilon=1e-24).fit(models).estimate_
    assert_allclose(stock, IntrinsicMean(space).fit(models).estimate_, atol=1e-9)


def test_tangent_pca_on_our_coordinates_is_pga(clusters):
    space, models, _ = clusters
    pga = PGA(space, ddof=1).fit(models)
    stock = TangentPCA(Euclidean(48), 19).fit(pga.chart_.transform(models))
    assert_allclose(stock.explained_variance_, pga.explained_variance_)


def test_kmeans_and_minimum_distance_to_mean_find_the_clusters(clusters):
    space, models, labels = clusters
    assert adjusted_rand_score(labels, RiemannianKMeans(space, 2).fit(models).labels_) == 1
    classifier = RiemannianMinimumDistanceToMean(space).fit(models[:10], labels[:10])
    assert classifier.score(models[10:], labels[10:]) == 1


def test_the_geometric_median_resists_an_outlier():
    models = shapes.cohort(15, (2, 3))
    space = MReps.from_data(models)
    clean = IntrinsicMean(space).fit(models).estimate_
    models[0, :, 0] += 100
    median, mean = (kind(space).fit(models).estimate_ for kind in (GeometricMedian, IntrinsicMean))
    assert space.metric.dist(median, clean) < 0.1 * space.metric.dist(mean, clean)


REGRESSION = """
import geomstats.backend as gs
from geomstats.learning.geodesic_regression import GeodesicRegression
from mrep_geomstats.geometry import MReps
from tests import shapes

gs.random.seed(0)
ends, times = shapes.cohort(2, (2, 2)), gs.linspace(0, 1, 8)
space = MReps.from_data(ends)
models = space.metric.geodesic(*ends)(times)
fit = GeodesicRegression(space, method="extrinsic", initialization="frechet").fit(times, models)
print(fit.score(times, models))
"""


def test_geodesic_regression_recovers_a_geodesic_under_autograd():
    environment = os.environ | {"GEOMSTATS_BACKEND": "autograd"}
    assert (
        float(subprocess.check_output([sys.executable, "-c", REGRESSION], env=environment)) > 0.99
    )
