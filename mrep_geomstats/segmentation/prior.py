"""What is known of the object's shape before an image is seen."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.chart import Chart, State
from mrep_geomstats.fitting.cloud import Samples
from mrep_geomstats.fitting.template import Template
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA
from mrep_geomstats.learning.procrustes import similarity
from mrep_geomstats.surface import Lattice
from mrep_geomstats.surface.grids import affine_of, scale_of
from mrep_geomstats.surface.placement import move, principal_axes
from mrep_geomstats.surface.spokes import tips_of

# Standard deviations, for an object of unit volume: of position, angle and log scale, which are
# as good as free, and of whatever is held still.
FREE, HELD = 1.0, 1e-4


def placed(model: NDArray, pose: NDArray) -> NDArray:
    """Move a model [n_atoms, 10] by a similarity, given as a matrix [4, 4]. It may reflect."""
    scale = scale_of(pose)
    return move(model, pose[:3, :3] / scale, pose[:3, 3], scale)


def pose_of(model: NDArray, reference: NDArray, mirrored: bool = False) -> NDArray:
    """Find the similarity [4, 4] that lays a reference's spoke tips on those of a model."""
    flip = [-1 if mirrored else 1, 1, 1]
    linear, shift = similarity(tips_of(reference) * flip, tips_of(model))
    return affine_of(linear * flip, shift)


def _aligned(model: NDArray, reference: NDArray) -> NDArray:
    return placed(model, np.linalg.inv(pose_of(model, reference)))


class ShapePrior:
    """A PGA of m-reps in the model's frame: centred, along its principal axes, of unit volume.

    Parameters
    ----------
    lattice : Lattice
        Lattice of the models.
    mean : array-like, shape=[n_atoms, 10]
        The intrinsic mean.
    modes : array-like, shape=[n_modes, n_atoms, 10]
        Principal directions, each one standard deviation long.
    mean_radii : array-like, shape=[n_atoms]
        Those of the metric in which the modes are orthogonal.

    Attributes
    ----------
    template : Template
        The mean. Its precision frees every atom: it adds smooth deformations to the modes.
    pose_precision : array-like, shape=[dim, dim]
        The precision, in the template's chart, that frees position, orientation and scale alone.
    pga_precision : array-like, shape=[dim, dim]
        The same with the modes free too, at the cost of the squared Mahalanobis distance.
    """

    def __init__(
        self, lattice: Lattice, mean: NDArray, modes: NDArray, mean_radii: NDArray
    ) -> None:
        self.lattice, self.mean, self.modes, self.mean_radii = lattice, mean, modes, mean_radii
        self.template = Template(mean, lattice, modes)
        self.pose_precision, self.pga_precision = self._precision(modes[:0]), self._precision(modes)

    @classmethod
    def learn(cls, models: NDArray, lattice: Lattice, n_components: float | None) -> Self:
        """Align models [n_models, n_atoms, 10] of one handedness, and run their PGA."""
        reference = models[0]
        for _ in range(3):
            aligned = np.array([_aligned(model, reference) for model in models])
            pga = PGA(MReps.from_data(aligned), n_components).fit(aligned)
            standard = Template.from_model(pga.base_point_, lattice)
            points, _, areas = standard.outline
            centre, axes, _ = principal_axes(points, areas, behind=standard.model[0, :3])
            reference = move(standard.model, axes.T, -centre @ axes)
        varied = pga.explained_variance_ > 1e-12
        modes = pga.components_ * np.sqrt(pga.explained_variance_)[:, None, None]
        return cls(lattice, pga.base_point_, modes[varied], pga.space_.mean_radii)

    def scores(self, model: NDArray) -> NDArray:
        r"""Compute :math:`\alpha_k / \sqrt{\lambda_k}` of a model in any pose, shape [n_modes]."""
        metric = MReps(self.lattice.n_atoms, self.mean_radii).metric
        tangent_vec = metric.log(_aligned(model, self.mean), self.mean)
        products = metric.inner_product(self.modes, tangent_vec, self.mean)
        return products / metric.squared_norm(self.modes, self.mean)

    def outline(self, model: NDArray) -> Samples:
        """Sample the boundary of a model in any pose, roughly, in the model's frame."""
        return State(Chart(_aligned(model, self.mean), self.lattice, rough=True)).surface

    def _precision(self, vectors: NDArray) -> NDArray:
        """Invert the covariance of the seven similarities and these vectors, in the chart."""
        mean, steps = self.mean, np.zeros((7, *self.mean.shape))
        steps[:3, :, :3], steps[3, :, :4] = np.eye(3)[:, None], mean[:, :4]
        for part in (slice(0, 3), slice(4, 7), slice(7, 10)):
            steps[4:, :, part] = np.cross(np.eye(3)[:, None], mean[:, part])
        axes = self.template.chart.components(np.concatenate([FREE * steps, vectors]))
        # A plain inverse of so lopsided a matrix need not come out positive definite.
        variances, directions = np.linalg.eigh(axes.T @ axes)
        return directions / (variances + HELD**2) @ directions.T
