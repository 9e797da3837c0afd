"""geomstats' own test cases. `test_backends.py` runs them again under the other backends."""

import geomstats.backend as gs
import pytest
from geomstats.test.data import TestData as Data
from geomstats.test.parametrizers import DataBasedParametrizer
from geomstats.test_cases.geometry.manifold import ManifoldTestCase
from geomstats.test_cases.geometry.riemannian_metric import RiemannianMetricTestCase

from mrep_geomstats.geometry import MedialAtoms, MReps
from mrep_geomstats.geometry.medial_spaces import SReps

ARGUMENTS = {"n_points": (1, 3), "n_reps": (2,), "n_times": (1, 4)}
# These need Christoffel symbols, which geomstats' own extrinsic sphere lacks as well.
NEED_A_CHART = ("covariant_riemann_tensor", "geodesic_equation")


def data_for(case, vectorised):
    """Switch on every test of the case that draws its own data, and the vectorisation tests."""
    names = {f"{name}_vec": ["n_reps"] for name in vectorised}
    for name in dir(case):
        if name.startswith("test_") and not any(part in name for part in NEED_A_CHART):
            code = getattr(case, name).__code__
            arguments = [a for a in code.co_varnames[1 : code.co_argcount] if a != "atol"]
            if arguments and set(arguments) <= set(ARGUMENTS):
                names[name.removeprefix("test_")] = arguments

    def provide(arguments):
        rows = [{}]
        for argument in arguments:
            rows = [{**row, argument: value} for row in rows for value in ARGUMENTS[argument]]
        return lambda self: self.generate_tests(rows)

    methods = {f"{name}_test_data": provide(arguments) for name, arguments in names.items()}
    return type("SeededData", (Data,), {"trials": 1, **methods})()


@pytest.fixture(autouse=True)
def seed():
    gs.random.seed(0)


@pytest.fixture(
    scope="class",
    params=[
        MedialAtoms(),
        MedialAtoms(2.5),
        MReps(1),
        MReps(3, [0.5, 2.0, 3.0]),
        SReps(2, [0.5, 2.0]),
    ],
    ids=repr,
)
def spaces(request):
    request.cls.space = request.param


@pytest.mark.usefixtures("spaces")
class TestManifold(ManifoldTestCase, metaclass=DataBasedParametrizer):
    testing_data = data_for(ManifoldTestCase, ["belongs", "is_tangent", "regularize"])


@pytest.mark.usefixtures("spaces")
class TestMetric(RiemannianMetricTestCase, metaclass=DataBasedParametrizer):
    testing_data = data_for(
        RiemannianMetricTestCase,
        [
            "exp",
            "log",
            "dist",
            "squared_dist",
            "inner_product",
            "norm",
            "squared_norm",
            "normalize",
            "metric_matrix",
            "cometric_matrix",
            "injectivity_radius",
            "curvature",
            "sectional_curvature",
        ],
    )
