"""The model that every fit starts from, and what is known about how it deforms."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from mrep_geomstats.fitting.chart import Chart, State
from mrep_geomstats.fitting.jobs import single_threaded
from mrep_geomstats.surface import implied_surface
from mrep_geomstats.surface.boundary import check_model
from mrep_geomstats.surface.lattice import LatticeLike

# Standard deviations of the smooth deformations, for an object of unit volume.
AFFINE = 0.15
BUMPS = (0.1, 0.8), (0.03, 0.35)  # each with its width
JITTER = 0.015  # of each hub and knot by itself
TURN = 0.5  # of log radii and of spokes, in radians
# Share of their variance that is kept beside few learned modes, and beside the most.
SMOOTH_SHARES, MAX_MODES = (0.4, 0.2), 32


class Template:
    """A model of about unit volume, with a Gaussian prior on its deformations.

    Cases that are fitted to one template are in correspondence, in one run or in several.

    Parameters
    ----------
    model : array-like, shape=[n_atoms, 10]
        The m-rep, centred and scaled. :meth:`from_model` takes one of any size.
    lattice : Lattice
        Its lattice.
    modes : array-like, shape=[n_modes, n_atoms, 10]
        Tangent vectors, one standard deviation long, learned from a cohort. Without them
        the prior only asks that deformations be smooth.
    orientation : array-like, shape=[3, 3]
        How the model usually lies in the world, if the cohort has a usual way. It only
        decides between poses that the shape leaves in doubt.
    side : {-1, 0, 1}
        Sign of x where the cohort's cases lie unless they are mirror images, or 0 if they lie
        on both sides. A case there needs clearer evidence to be taken as a mirror image.
    two_sided : bool
        Whether the cohort had mirror images, across x = 0 from the others. A case there then
        needs clearer evidence to be taken as none.
    """

    KIND = "template"

    def __init__(
        self,
        model: NDArray,
        lattice: LatticeLike,
        modes: NDArray | None = None,
        orientation: NDArray | None = None,
        side: int = 0,
        two_sided: bool = False,
    ) -> None:
        self.model, self.lattice = check_model(np.ascontiguousarray(model), lattice)
        self.modes = np.empty((0, *self.model.shape)) if modes is None else modes.copy()
        self.orientation, self.side, self.two_sided = orientation, side, two_sided
        self.chart = Chart(self.model, self.lattice)
        self.rough_chart = Chart(self.model, self.lattice, rough=True)
        single_threaded(self._prepare)

    def _prepare(self) -> None:
        start = State(self.chart)
        self.outline = start.surface.merged(120)
        self.precision = _smooth_precision(start)
        if len(self.modes):
            axes = self.chart.components(self.modes)
            share = np.interp(len(axes), [0, MAX_MODES], SMOOTH_SHARES)
            covariance = share * np.linalg.inv(self.precision) + axes.T @ axes
            self.precision = np.linalg.inv(covariance)

    def __repr__(self) -> str:
        return f"Template({self.lattice}, {len(self.modes)} modes)"

    @classmethod
    def from_model(cls, model: NDArray, lattice: LatticeLike) -> Self:
        """Make a template of any m-rep.

        Parameters
        ----------
        model : array-like, shape=[n_atoms, 10]
            A valid m-rep, anywhere and in any unit.
        lattice : Lattice, pair of int or str
            Its lattice.

        Returns
        -------
        template : Template
            The same shape, with the smooth prior.
        """
        model, lattice = check_model(model, lattice)
        surface = implied_surface(model, lattice, subdivisions=2)
        model = model.copy()
        model[:, :3] -= surface.vertices.mean(axis=0)
        model[:, :4] /= surface.volume ** (1 / 3)
        return cls(model, lattice)

    def to_arrays(self) -> dict[str, Any]:
        """Return the entries of its ``.npz`` file."""
        keys = "model", "lattice", "modes", "orientation", "side", "two_sided"
        return {key: getattr(self, key) for key in keys}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Self:
        """Undo :meth:`to_arrays`."""
        sides = int(arrays.get("side", 0)), bool(arrays.get("two_sided", False))
        lattice = tuple(arrays["lattice"])
        return cls(arrays["model"], lattice, arrays["modes"], arrays.get("orientation"), *sides)


def _smooth_precision(state: State) -> NDArray:
    """Pull a Gaussian process of displacements of the hubs and knots back to the chart."""
    model, n_atoms = state.model, len(state.model)
    points = np.r_[model[:, :3], state.knots]
    atom = np.r_[np.arange(n_atoms), state.chart.stencils.cage.atom_of_knot]
    slopes: NDArray = np.zeros((3, len(points), n_atoms, 8))
    slopes[:, np.arange(len(points)), atom] = np.r_[state.d_hubs, state.d_knots].transpose(2, 0, 1)
    slopes = slopes.reshape(3, len(points), -1)
    kernel = 1 + AFFINE**2 * points @ points.T + JITTER**2 * np.eye(len(points))
    for height, width in BUMPS:
        kernel += height**2 * np.exp(-cdist(points, points, "sqeuclidean") / (2 * width**2))
    turns = np.outer((model[:, 3] * TURN) ** -2, np.arange(8) >= 3)
    return np.sum(slopes.mT @ np.linalg.solve(kernel, slopes), axis=0) + np.diag(turns.ravel())
