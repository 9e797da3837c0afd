import pickle

import pytest

from mrep_geomstats.geometry import SolidShapes
from mrep_geomstats.learning import PGA
from tests import solids

BAR, CELLS = solids.block([6, 0.8], (10, 1))
ARC = solids.rolled(BAR, 120)
SPACE = SolidShapes(BAR, CELLS)
METRIC = SPACE.metric


def test_the_mean_and_the_mode_of_points_on_a_geodesic_lie_on_it():
    path = METRIC.connect(BAR, ARC)
    X = path([0, 0.3, 0.9])
    pga = pickle.loads(pickle.dumps(PGA(SPACE).fit(X)))
    assert pga.base_point_ == pytest.approx(path(0.4)[0], abs=0.02)
    assert pga.explained_variance_[0] == pytest.approx(0.14 * path.length**2, rel=0.01)
    assert METRIC.norm(pga.components_, pga.base_point_) == pytest.approx(1)
    assert pga.inverse_transform(pga.transform(X)) == pytest.approx(X, abs=1e-3)
