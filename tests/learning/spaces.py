"""Spaces of geomstats, each with points near one another and an isometry."""

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.hyperboloid import Hyperboloid
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.landmarks import Landmarks
from geomstats.geometry.nfold_manifold import NFoldManifold, NFoldMetric
from geomstats.geometry.pre_shape import PreShapeSpace
from geomstats.geometry.product_manifold import ProductManifold
from geomstats.geometry.spd_matrices import SPDBuresWassersteinMetric, SPDMatrices
from geomstats.geometry.special_orthogonal import SpecialOrthogonal
from scipy.spatial.transform import Rotation

TURN = Rotation.from_rotvec([0.4, -0.9, 0.6])
R = TURN.as_matrix()
A = np.array([[2.0, 0.3, 0], [-1, 1, 0.5], [0, 0.2, 30]])
BOOST = np.array([[np.cosh(1), np.sinh(1), 0], [np.sinh(1), np.cosh(1), 0], [0, 0, 1]])


def kendall(n_landmarks=5):
    space = PreShapeSpace(n_landmarks, 3)
    space.equip_with_group_action("rotations")
    return space.equip_with_quotient()


def equipped(space, metric, **options):
    space.equip_with_metric(metric, **options)
    return space


def with_normals(n_points=4):
    return NFoldManifold(ProductManifold([Euclidean(3), Hypersphere(2)], point_ndim=1), n_points)


def turn_triples(X):
    return (X.reshape(-1, 3) @ R.T).reshape(X.shape)


def turn_each(X):
    return X @ R.T @ Rotation.random(len(X), random_state=0).as_matrix()


SPACES = {
    "euclidean": (lambda: Euclidean(3), lambda X: X @ R.T + 7),
    "sphere": (lambda: Hypersphere(2), turn_triples),
    "hyperboloid": (lambda: Hyperboloid(2), lambda X: X @ BOOST),
    "spd": (lambda: SPDMatrices(3), lambda X: A @ X @ A.T),
    "bures": (
        lambda: equipped(SPDMatrices(3, equip=False), SPDBuresWassersteinMetric),
        lambda X: R @ X @ R.T,
    ),
    "so3": (lambda: SpecialOrthogonal(3), lambda X: R @ X @ R),
    "so3_vectors": (
        lambda: SpecialOrthogonal(3, point_type="vector"),
        lambda X: (TURN * Rotation.from_rotvec(X)).as_rotvec(),
    ),
    "kendall": (kendall, lambda X: turn_each(X[:, ::-1])),
    "product": (lambda: ProductManifold([Hypersphere(2), Euclidean(3)]), turn_triples),
    "mixed_product": (
        lambda: ProductManifold([Hypersphere(2), SPDMatrices(2)]),
        lambda X: np.c_[X[:, :3] @ R.T, 5 * X[:, 3:]],
    ),
    "landmarks": (lambda: Landmarks(Hypersphere(2), 3), turn_triples),
    "with_normals": (with_normals, lambda X: turn_triples(X) + np.r_[1, 2, 3, 0, 0, 0]),
    "weighted_power": (
        lambda: equipped(NFoldManifold(Hypersphere(2), 2, equip=False), NFoldMetric, scales=[1, 9]),
        turn_triples,
    ),
}


def points_on(space, n_points=14, radius=0.6, seed=0):
    """Simulated points, at most `radius` from a random one."""
    gs.random.seed(seed)
    base = space.random_point()
    noise = np.random.default_rng(seed).normal(size=(n_points, *space.shape))
    vectors = space.to_tangent(noise, base)
    lengths = np.linspace(0.3, 1, n_points) * radius / space.metric.norm(vectors, base)
    return space.metric.exp(np.einsum("n,n...->n...", lengths, vectors), base)
