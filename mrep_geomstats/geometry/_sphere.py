"""The unit sphere, exact and differentiable down to zero distance.

Vectors have their three components on the *first* axis, so that every operation runs over
long contiguous rows.
"""

import geomstats.backend as gs

from mrep_geomstats.geometry._arrays import Array

# Below this squared angle, two terms of a Taylor series are exact in double precision.
_SMALL = 1e-10


def dot(vector_a: Array, vector_b: Array) -> Array:
    """Compute the scalar product over the first axis."""
    return (vector_a * vector_b).sum(0)


def safe_sqrt(value: Array) -> Array:
    """Compute a square root whose derivative at zero is zero, and not NaN."""
    zero = value == 0
    return gs.where(zero, 0.0, gs.sqrt(gs.where(zero, 1.0, value)))


def _sinc_and_cosc(squared_angle: Array) -> tuple[Array, Array]:
    """Compute sin(t) / t and (1 - cos(t)) / t^2 from t^2."""
    small = squared_angle < _SMALL
    angle = gs.sqrt(gs.where(small, 1.0, squared_angle))
    return (
        gs.where(small, 1 - squared_angle / 6, gs.sin(angle) / angle),
        gs.where(small, 0.5 - squared_angle / 24, 2 * (gs.sin(angle / 2) / angle) ** 2),
    )


def exp(tangent_vec: Array, base_point: Array) -> Array:
    """Compute cos|v| p + sin|v| v / |v|, equation (3), renormalised against drift."""
    squared_angle = dot(tangent_vec, tangent_vec)
    sinc, cosc = _sinc_and_cosc(squared_angle)
    point = (1 - squared_angle * cosc) * base_point + sinc * tangent_vec
    return point / gs.sqrt(dot(point, point))


def log(point: Array, base_point: Array) -> Array:
    """Compute t (q - cos(t) p) / sin(t), t being the angle from p to q: equation (4)."""
    chord = point - base_point
    along = dot(chord, base_point)
    across = chord - along * base_point
    squared_sin = dot(across, across)
    if (along < -1).any() and gs.any(gs.logical_and(squared_sin < 1e-14, along < -1)):
        raise ValueError(
            "The logarithm is not defined: two corresponding spokes point in opposite "
            "directions, so no single shortest path joins them (the cut locus)."
        )
    sin = (squared_sin + 1e-30) ** 0.5  # t / sin(t) is exact however small both are, but not at 0
    return gs.arctan2(sin, 1 + along) / sin * across


def squared_dist(point_a: Array, point_b: Array) -> Array:
    """Compute the squared angle, as (2 arctan(|a - b| / |a + b|))^2."""
    chord, total = point_a - point_b, point_a + point_b
    squared_chord = dot(chord, chord)
    small = squared_chord < _SMALL
    half = gs.arctan2(gs.sqrt(gs.where(small, 1.0, squared_chord)), safe_sqrt(dot(total, total)))
    return gs.where(small, squared_chord * (1 + squared_chord / 12), 4 * half**2)


def parallel_transport(tangent_vec: Array, base_point: Array, direction: Array) -> Array:
    """Compute v - <v, d> (sin|d| p / |d| + (1 - cos|d|) d / |d|^2)."""
    sinc, cosc = _sinc_and_cosc(dot(direction, direction))
    return tangent_vec - dot(tangent_vec, direction) * (sinc * base_point + cosc * direction)


def tangent_basis(base_point: Array) -> tuple[Array, Array]:
    """Compute an orthonormal basis of the tangent plane, by a reflection of the nearer pole."""
    x, y, z = base_point[0], base_point[1], base_point[2]
    sign = gs.where(z < 0, -1.0, 1.0)
    scale = -1 / (sign + z)
    return (
        gs.stack([1 + sign * x * x * scale, sign * x * y * scale, -sign * x]),
        gs.stack([x * y * scale, sign + y * y * scale, -y]),
    )
