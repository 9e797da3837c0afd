"""Gauss-Newton descent of a model towards data, under a prior and the validity penalties."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from mrep_geomstats.fitting import penalties
from mrep_geomstats.fitting.chart import State
from mrep_geomstats.fitting.cloud import Samples

#: Takes the samples of a surface to how far each lies outside its target, the weight of each
#: (about 1 in all), and an overall error.
DataTerm = Callable[[Samples], tuple[NDArray, NDArray, float]]

# The weights are for 24 atoms. Beside each is the power of 24 / n_atoms that scales it, so that
# a finer lattice follows the data more closely, and the power of `care`.
PENALTIES = (
    (penalties.mediality, 1.2e-4, 1, 1),
    (penalties.clearance, 5e-3, 1, 0.5),
    (penalties.sheet_folds, 1e-4, 0, 1),
    (penalties.creases, 1e-4, 0, 1),
    (penalties.crest_angles, 1e-3, 0, 0.5),
    (penalties.crest_directions, 1e-4, 0, 1),
    (penalties.evenness, 2e-6, 3, 0.5),
)
NOISE = 3e-4  # the data's error, which the prior is weighed against
DAMPING = 1e-4
THIN = 0.15  # radius under which an atom's turning and widening are damped more
MEMORY = 0.3  # share of the penalties' curvature that a step hands on to the next
MAX_STEP, MAX_HALVINGS, TOLERANCE = 0.08, 2, 1e-3


def descend(
    state: State,
    precision: NDArray,
    data: DataTerm,
    stages: Iterable[tuple[float, int]],
    care: float = 1.0,
) -> tuple[State, float]:
    r"""Lower :math:`\sum_s w_s g_s^2 + stiffness\, \sigma^2 u^T \Lambda u + penalties`.

    The g are the gaps between the surface and the data, and u the chart's coordinates.
    The gradient is exact at every step; the data's share of the Hessian is kept for a stage.

    Parameters
    ----------
    state : State
        Where to start. The object should be of about unit volume.
    precision : array-like, shape=[dim, dim]
        Inverse covariance of the prior, whose mean is the origin of the chart.
    data : callable
        The data term.
    stages : iterable of (float, int)
        Stiffness of each stage, and its most steps.
    care : float
        Factor on the penalties that keep the model valid.

    Returns
    -------
    state : State
        Where the descent ended.
    error : float
        The data term's error before the last step.
    """
    chart = state.chart
    coarseness = 24 / chart.lattice.n_atoms
    terms = [(term, np.sqrt(w * coarseness**a * care**b)) for term, w, a, b in PENALTIES]
    # A thin atom turns and widens far for a short step, so those coordinates are damped more.
    thinness = np.where(np.arange(8) < 3, 1, np.maximum(THIN / chart.base[:, 3:4], 1) ** 2)
    damping = np.diag(DAMPING * coarseness * thinness.ravel())

    def penalise(state: State) -> tuple[NDArray, NDArray]:
        parts = [(root, *term(state)) for term, root in terms]
        residuals = np.concatenate([root * values for root, values, _ in parts])
        return residuals, np.concatenate([root * slopes for root, _, slopes in parts])

    residuals, rows = penalise(state)
    curvature = rows.T @ rows
    for stiffness, n_steps in stages:
        prior = stiffness * (NOISE * coarseness) ** 2 * precision
        for iteration in range(n_steps):
            gaps, weights, error = data(state.surface)
            if iteration == 0:
                jacobian = state.jacobian(chart.stencils.sampler[0], state.surface.normals)
                jacobian *= np.sqrt(weights, dtype=np.float32)[:, None]
                hessian = jacobian.T @ jacobian + prior
            forces = (weights * gaps)[:, None] * state.surface.normals
            gradient = state.pull_back(forces) + prior @ state.coordinates
            factor = cho_factor(hessian + damping + curvature, overwrite_a=True, check_finite=False)
            step = cho_solve(factor, gradient + residuals @ rows, check_finite=False)
            largest, limit = np.abs(step).max(), MAX_STEP * stiffness**0.25
            step *= limit / max(limit, largest)

            # A step may run into a hinge that it could not see. It is then shortened.
            before, start = residuals @ residuals, state.coordinates
            for _ in range(MAX_HALVINGS + 1):
                state = State(chart, start - step)
                residuals, rows = penalise(state)
                if residuals @ residuals - before <= step @ (2 * gradient - hessian @ step):
                    break
                step /= 2
            # Hinges that have just been left still damp the next steps towards them.
            curvature = MEMORY * curvature + rows.T @ rows
            if largest < TOLERANCE:
                break
    return state, error
