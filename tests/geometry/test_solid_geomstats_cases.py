"""geomstats' own test cases of a manifold, on solid shapes."""

import geomstats.backend as gs
import pytest
from geomstats.test.parametrizers import DataBasedParametrizer
from geomstats.test_cases.geometry.manifold import ManifoldTestCase

from mrep_geomstats.geometry import SolidShapes
from tests import solids
from tests.geometry.test_geomstats_cases import data_for


@pytest.fixture(scope="class", params=[(2, 1), (2, 1, 1)], ids=str)
def spaces(request):
    gs.random.seed(0)
    request.cls.space = SolidShapes(*solids.block(1, request.param))


@pytest.mark.usefixtures("spaces")
class TestManifold(ManifoldTestCase, metaclass=DataBasedParametrizer):
    testing_data = data_for(ManifoldTestCase, ["belongs", "is_tangent", "regularize"])
