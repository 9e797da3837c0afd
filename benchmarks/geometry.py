"""The metric and the learners on m-reps, beside stock geomstats on the same product manifold."""

import importlib.util
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.nfold_manifold import NFoldManifold
from geomstats.geometry.positive_reals import PositiveReals
from geomstats.geometry.product_manifold import ProductManifold
from geomstats.learning.frechet_mean import FrechetMean
from geomstats.learning.pca import TangentPCA

from benchmarks.harness import Row, call, python
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, IntrinsicMean, MRepAlignment
from tests import reference, shapes

SIZES = (70, (3, 9)), (2000, (3, 8)), (200, (12, 20))

_MANY = """
import numpy as np
from mrep_geomstats import datasets
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, MRepAlignment
model, rng = datasets.load_hippocampus_model(), np.random.default_rng(0)
X = np.empty((100_000, 24, 10))
for block in np.split(X, 100):
    block[:] = model.generate(rng.normal(size=(len(block), len(model.modes))))
PGA(MReps(24)).fit(MRepAlignment(MReps(24)).fit_transform(X))
"""


def _stock(n_atoms: int) -> NFoldManifold:
    factors = Euclidean(3), PositiveReals(), Hypersphere(2), Hypersphere(2)
    return NFoldManifold(ProductManifold(factors, point_ndim=1), n_atoms)


def _pairwise(models: np.ndarray, size: str) -> Row:
    """Time all pairs. geomstats makes one call a pair, so many are timed on 200 models."""
    n, few = len(models), models[:200]
    ours = call(partial(MReps.from_data(models).metric.dist_pairwise, models))
    theirs = call(partial(_stock(models.shape[1]).metric.dist_pairwise, few), memory=False)
    theirs = theirs._replace(wall=theirs.wall * n * (n + 1) / (len(few) * (len(few) + 1)))
    peer = "geomstats" + ", scaled up from 200 models" * (len(few) < n)
    return Row("`dist_pairwise`", size, ours, peer, theirs)


def _without_peers(models: np.ndarray, size: str) -> Iterator[Row]:
    space = MReps.from_data(models)
    logs, base = space.metric.log(models, models[0]), models[0]
    quotient = space.new().equip_with_group_action("rigid_motions").equip_with_quotient()
    for feature, function in {
        "`parallel_transport`": partial(space.metric.parallel_transport, logs, base, logs[1]),
        "`dist` up to rigid motions": partial(quotient.metric.dist, models, base),
    }.items():
        yield Row(feature, size, call(function, 0.5))


def _converged_mean(space: NFoldManifold, models: np.ndarray) -> FrechetMean:
    return FrechetMean(space).set(epsilon=1e-20, max_iter=200).fit(models)


def _pairs(models: np.ndarray) -> Iterator[tuple[str, Callable, str, Callable]]:
    """List each feature's name and call, then the peer's."""
    ours = MReps.from_data(models)
    stock = _stock(ours.n_atoms)
    base = IntrinsicMean(ours).fit(models).estimate_
    logs = ours.metric.log(models, base)
    for name, arguments in {
        "log": (models, base),
        "exp": (logs, base),
        "dist": (models, base),
    }.items():
        own, other = (partial(getattr(space.metric, name), *arguments) for space in (ours, stock))
        yield f"`{name}`", own, "geomstats", other
    converged = partial(_converged_mean, stock, models)
    yield (
        "`IntrinsicMean`",
        partial(IntrinsicMean(ours).fit, models),
        "`FrechetMean`, converged",
        converged,
    )
    pca = partial(TangentPCA(stock).fit, models)
    yield "`PGA`", partial(PGA(ours).fit, models), "`TangentPCA`", pca
    align = partial(MRepAlignment(MReps(ours.n_atoms)).fit, shapes.scatter(models))
    yield "`MRepAlignment`", align, "`TangentPCA`", pca


def _beside_morphomatics(models: np.ndarray) -> Iterator[Row]:
    """Time the same mean and PGA in Morphomatics, after JAX has compiled them."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from morphomatics import manifold, stats

    ours, size = MReps.from_data(models), f"{len(models)} x {models.shape[1]}"
    radii = ours.mean_radii
    flat = np.c_[models[..., :3], radii[:, None] * np.log(models[..., 3:4])].reshape(
        len(models), -1
    )
    spokes = manifold.PowerManifold(
        manifold.Sphere(), 2 * len(radii), jax.numpy.repeat(radii**2, 2)
    )
    space = manifold.ProductManifold([manifold.Euclidean(flat.shape[1:]), spokes])
    points = jax.numpy.c_[flat, models[..., 4:].reshape(len(models), -1)]

    def mean() -> object:
        return stats.ExponentialBarycenter.compute(space, points).block_until_ready()

    def pga() -> np.ndarray:
        return np.asarray(stats.PrincipalGeodesicAnalysis(space, points).variances)

    mean()
    np.testing.assert_allclose(pga()[:10], PGA(ours).fit(models).explained_variance_[:10], 1e-6)
    for learner, theirs in ((IntrinsicMean, mean), (PGA, pga)):
        timings = call(partial(learner(ours).fit, models)), call(theirs, memory=False)
        yield Row(f"`{learner.__name__}`", size, timings[0], "Morphomatics, warm", timings[1])


def rows() -> Iterator[Row]:
    """Time each feature on simulated cohorts of three sizes."""
    warnings.simplefilter("ignore", FutureWarning)
    for n_models, lattice in SIZES:
        models = shapes.cohort(n_models, lattice)
        size = f"{n_models:,} x {models.shape[1]}"
        for feature, ours, peer, theirs in _pairs(models):
            yield Row(feature, size, call(ours, 0.5), peer, call(theirs, 0.5, memory=False))
        yield _pairwise(models, size)
        yield from _without_peers(models, size)

    if importlib.util.find_spec("morphomatics"):
        yield from _beside_morphomatics(shapes.cohort(86))
    models = shapes.scatter(shapes.cohort(86))
    literal = call(lambda: reference.align(models), memory=False)
    ours = call(lambda: MRepAlignment(MReps(24)).fit(models))
    yield Row("`MRepAlignment`", "86 x 24", ours, "Algorithm 3, literally", literal)
    yield Row("a new process that aligns and runs `PGA`", "100,000 x 24", python("-c", _MANY))
