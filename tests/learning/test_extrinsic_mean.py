import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import ExtrinsicMean, IntrinsicMean
from tests import shapes
from tests.learning.spaces import SPACES, points_on


@pytest.mark.parametrize(
    "name", ["euclidean", "sphere", "hyperboloid", "spd", "so3", "with_normals"]
)
def test_it_follows_an_isometry_and_never_beats_the_intrinsic_mean(name):
    space, isometry = SPACES[name][0](), SPACES[name][1]
    points = points_on(space)
    mean = ExtrinsicMean(space).fit(points)
    moved = ExtrinsicMean(space).fit(isometry(points)).estimate_
    assert_allclose(moved, isometry(mean.estimate_[None])[0], atol=1e-8)
    assert mean.variance_ >= IntrinsicMean(space).fit(points).variance_ - 1e-12


def test_rotations_have_the_chordal_mean():
    space, weights = SPACES["so3"][0](), np.arange(14.0)
    points = points_on(space)
    expected = Rotation.from_matrix(points).mean(weights).as_matrix()
    assert_allclose(ExtrinsicMean(space).fit(points, weights=weights).estimate_, expected)


def test_mreps_have_the_arithmetic_mean_radius():
    models = shapes.cohort(9)
    assert_allclose(ExtrinsicMean(MReps(24)).fit(models).estimate_[:, 3], models[..., 3].mean(0))


def test_antipodes_and_quotients_are_refused():
    with pytest.raises(ValueError, match="no single nearest point"):
        ExtrinsicMean(SPACES["sphere"][0]()).fit(np.array([[0, 0, 1.0], [0, 0, -1]]))
    space = SPACES["kendall"][0]()
    with pytest.raises(ValueError, match="no embedding"):
        ExtrinsicMean(space).fit(points_on(space))
