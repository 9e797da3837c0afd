"""Least-squares penalties that keep a model medial and unfolded while it is fitted.

Each returns its residuals, shape [n_rows], and their Jacobian, shape [n_rows, dim]. Most are
hinges, with rows only where a margin is broken. Lengths are in units of the object's size.
"""

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.chart import State, cross
from mrep_geomstats.surface.mesh import unit

CLEARANCE = 0.95  # share of its radius that a sphere keeps free of the surface
SHEET_SINE = 0.25  # least sine of a corner of the sheet
CREASE = 0.15  # least area of a patch of surface, over that of a square with its sides
CREST_COSINES = 0.25, 0.9  # range of the cosine of a rim atom's object angle
OUTWARD_COSINE = 0.35  # least cosine between its bisector and the way off the sheet
SHORT_EDGE = 0.05  # edges under this length all count as equally short


def _along(derivatives: NDArray, vectors: NDArray) -> NDArray:
    return (derivatives @ vectors[..., None])[..., 0]


def _jacobian(state: State, *parts: tuple[NDArray, NDArray]) -> NDArray:
    """Sum parts, each an atom and its eight derivatives for every row, into a matrix."""
    rows = np.arange(len(parts[0][0]))
    jacobian = np.zeros((len(rows), len(state.model), 8))
    for atoms, derivatives in parts:
        jacobian[rows, atoms] += derivatives
    return jacobian.reshape(len(rows), state.chart.dim)


def mediality(state: State) -> tuple[NDArray, NDArray]:
    """Measure dr + n . dx between neighbours, on each side. It is zero on a medial sheet."""
    model, edges = state.model, state.chart.stencils.edges
    tip_a, tip_b = np.concatenate([edges, edges + len(model)]).T
    a, b = tip_a % len(model), tip_b % len(model)
    step, spoke = model[b, :3] - model[a, :3], (state.normals[tip_a] + state.normals[tip_b]) / 2

    def end(atom: NDArray, tip: NDArray, sign: int) -> tuple[NDArray, NDArray]:
        moving = state.d_radii[atom] + _along(state.d_hubs[atom], spoke)
        return atom, sign * moving + _along(state.d_normals[tip], step / 2)

    residuals = model[b, 3] - model[a, 3] + np.vecdot(spoke, step)
    return residuals, _jacobian(state, end(a, tip_a, -1), end(b, tip_b, 1))


def clearance(state: State) -> tuple[NDArray, NDArray]:
    """Measure how deep the surface's samples reach into the atoms' spheres."""
    hubs, reach = state.model[:, :3], CLEARANCE * state.model[:, 3]
    points = state.surface.points
    squared = np.vecdot(hubs, hubs)[:, None] - 2 * hubs @ points.T + np.vecdot(points, points)
    atom, sample = np.nonzero(squared < reach[:, None] ** 2)
    offsets = points[sample] - hubs[atom]
    directions = unit(offsets)
    own = CLEARANCE * state.d_radii[atom] + _along(state.d_hubs[atom], directions)
    moving = state.jacobian(state.chart.stencils.sampler[0, sample], directions)
    return reach[atom] - np.vecdot(offsets, directions), _jacobian(state, (atom, own)) - moving


def sheet_folds(state: State) -> tuple[NDArray, NDArray]:
    """Measure how nearly the corners of the sheet turn over, seen from between the spokes."""
    hubs, n_atoms = state.model[:, :3], len(state.model)
    here, ahead, behind = corners = state.chart.stencils.corners
    first, second = hubs[ahead] - hubs[here], hubs[behind] - hubs[here]
    up = (state.model[here, 4:7] - state.model[here, 7:]) / 2
    scale = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))[:, None] + 1e-12
    normals = cross(first, second) / scale
    sines = np.vecdot(normals, up)

    flat = sines < SHEET_SINE
    here, ahead, behind = corners[:, flat]
    first, second, up, normals, sines = (x[flat] for x in (first, second, up, normals, sines))
    by_ahead = cross(second, up) / scale[flat] - first * (sines / np.vecdot(first, first))[:, None]
    by_behind = (
        cross(up, first) / scale[flat] - second * (sines / np.vecdot(second, second))[:, None]
    )
    d_up = (state.d_normals[here] - state.d_normals[n_atoms + here]) / 2
    return sines - SHEET_SINE, _jacobian(
        state,
        (ahead, _along(state.d_hubs[ahead], by_ahead)),
        (behind, _along(state.d_hubs[behind], by_behind)),
        (here, _along(d_up, normals) - _along(state.d_hubs[here], by_ahead + by_behind)),
    )


def creases(state: State) -> tuple[NDArray, NDArray]:
    """Measure how nearly the surface turns over, seen along the spokes around each sample.

    The Jacobian holds the direction of view fixed.
    """
    stencils, (first, second) = state.chart.stencils, state.tangents
    up = unit(stencils.blend @ state.normals)
    scale = (np.vecdot(first, first) + np.vecdot(second, second)) / 2
    shares = np.vecdot(state.surface.normals, up) * state.surface.areas / scale
    flat = np.flatnonzero(shares < CREASE)
    first, second, up, share = first[flat], second[flat], up[flat], shares[flat, None]
    slopes = np.stack([cross(second, up) - share * first, cross(up, first) - share * second])
    rows = state.jacobian(
        np.concatenate(stencils.sampler[1:, flat]), np.concatenate(slopes / scale[flat, None])
    )
    return shares[flat] - CREASE, rows[: len(flat)] + rows[len(flat) :]


def crest_angles(state: State) -> tuple[NDArray, NDArray]:
    """Measure how nearly a rim atom's spokes are equal or opposite, which loses its crest."""
    rim, n_atoms = state.chart.stencils.cage.rim, len(state.model)
    bisectors = state.normals[2 * n_atoms :]
    cosines = np.vecdot(state.normals[rim] + state.normals[n_atoms + rim], bisectors) / 2
    excess = cosines - cosines.clip(*CREST_COSINES)
    out = excess != 0
    d_sums = state.d_normals[rim[out]] + state.d_normals[n_atoms + rim[out]]
    return excess[out], _jacobian(state, (rim[out], _along(d_sums, bisectors[out] / 2)))


def crest_directions(state: State) -> tuple[NDArray, NDArray]:
    """Measure how nearly a rim atom's bisector points back over the sheet."""
    cage, n_atoms = state.chart.stencils.cage, len(state.model)
    outward = state.model[cage.rim, :3] - state.model[cage.inner, :3]
    lengths = np.sqrt(np.vecdot(outward, outward) + SHORT_EDGE**2)[:, None]
    outward, bisectors = outward / lengths, state.normals[2 * n_atoms :]
    cosines = np.vecdot(outward, bisectors)
    back = np.flatnonzero(cosines < OUTWARD_COSINE)
    slopes = ((bisectors - cosines[:, None] * outward) / lengths)[back]
    rim, inner = cage.rim[back], cage.inner[back]
    turning = _along(state.d_normals[2 * n_atoms + back], outward[back])
    return cosines[back] - OUTWARD_COSINE, _jacobian(
        state,
        (rim, turning + _along(state.d_hubs[rim], slopes)),
        (inner, -_along(state.d_hubs[inner], slopes)),
    )


def evenness(state: State) -> tuple[NDArray, NDArray]:
    """Measure the log ratio of the lengths of successive edges, along rows and columns."""
    a, b, c = state.chart.stencils.runs
    hubs, d_hubs = state.model[:, :3], state.d_hubs
    edges = np.stack([hubs[b] - hubs[a], hubs[c] - hubs[b]])
    squared = np.vecdot(edges, edges) + SHORT_EDGE**2
    before, after = edges / squared[..., None]
    return np.log(squared[1] / squared[0]) / 2, _jacobian(
        state,
        (a, _along(d_hubs[a], before)),
        (b, -_along(d_hubs[b], before + after)),
        (c, _along(d_hubs[c], after)),
    )
