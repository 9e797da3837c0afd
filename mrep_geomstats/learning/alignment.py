"""Alignment of m-reps and s-reps by similarities, Algorithm 3."""

import warnings
from dataclasses import dataclass, field
from typing import Self

import geomstats.backend as gs
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry import SimilarityAction, _sphere, join_atoms, split_atoms
from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.geometry.medial_spaces import SkeletalModels
from mrep_geomstats.learning._medial_mean import check_spokes_are_localised
from mrep_geomstats.learning._validation import check_points, space_for
from mrep_geomstats.learning.procrustes import generalised_procrustes, nearest_rotation


@dataclass
class _Target:
    """What a model is aligned to: the mean, and all else that the objective needs."""

    hubs: NDArray  # [n_atoms, 3]
    log_radii: NDArray  # [n_atoms]
    spokes: NDArray  # [n_spokes, 3]
    weights: NDArray  # [n_atoms], the squared mean radii
    spread: NDArray  # [n_spokes, 3, 3], see `_Models.turn_towards`
    multiplier: float = 0.0  # of the constraint on the scales
    torque: NDArray = field(default_factory=lambda: np.zeros((3, 3)))  # of the common rotation

    def atoms(self) -> NDArray:
        spokes = self.spokes.reshape(len(self.hubs), -1, 3)
        return join_atoms(self.hubs, np.exp(self.log_radii), spokes)


class _Models:
    """Centred models, with the rotation and the scale that each has been given so far."""

    def __init__(self, X: NDArray) -> None:
        hubs, self.radii, spokes = split_atoms(X)
        self.per_atom = spokes.shape[-2]
        self.centres = hubs.mean(axis=1)
        self.hubs = hubs - self.centres[:, None]
        self.log_radii = np.log(self.radii)
        self.spokes = spokes.reshape(len(X), -1, 3)
        self.rotations = np.tile(np.eye(3), (len(X), 1, 1))
        self.log_scales = np.zeros(len(X))

    def boundary(self) -> tuple[NDArray, NDArray]:
        """Return the implied boundary points, centred and of unit size, and their log sizes."""
        points = self.radii.repeat(self.per_atom, axis=1)[..., None] * self.spokes
        points += self.hubs.repeat(self.per_atom, axis=1)
        sizes = np.linalg.norm(points, axis=(1, 2))
        points = points - points.mean(axis=1, keepdims=True)
        return points / sizes[:, None, None], np.log(sizes)

    def spoke_logs(self, base_spokes: NDArray) -> NDArray:
        """Return the logarithms of the turned spokes, shape [3, n_models, n_spokes]."""
        turned = np.ascontiguousarray((self.rotations @ self.spokes.mT).swapaxes(0, 1))
        return _sphere.log(turned, base_spokes.T[:, None])

    def average(self, spokes: NDArray, logs: NDArray, mean_radii: NDArray | None) -> _Target:
        """Average the models as they lie, with one step of Algorithm 4 from the given spokes."""
        scales = np.exp(self.log_scales)
        if mean_radii is None:
            mean_radii = scales @ self.radii / len(scales)
        by_spoke = np.ascontiguousarray(logs.transpose(2, 0, 1))
        covariance = by_spoke @ by_spoke.mT / len(scales)
        trace = np.trace(covariance, axis1=1, axis2=2)
        return _Target(
            hubs=np.mean(self.hubs @ (scales[:, None, None] * self.rotations.mT), axis=0),
            log_radii=self.log_radii.mean(axis=0) + self.log_scales.mean(),
            spokes=_sphere.exp(logs.mean(axis=1), spokes.T).T,
            weights=mean_radii**2,
            spread=(trace[:, None, None] * np.eye(3) - covariance) / 3,
        )

    def turn_towards(self, target: _Target, logs: NDArray, constrained: bool) -> float:
        """Improve the rotations by a reweighted Procrustes step; return the largest change.

        A spoke at an angle t from the mean is pulled towards it with the weight t / sin(t),
        which makes the chordal problem's gradient the geodesic one. Equation (16) sums over
        pairs, and on a sphere these are closer than their logarithms u are: with C the
        covariance of the latter, the mean squared distance to the others is, to fourth order,
        |u|^2 + tr C - u^T (tr C - C) u / 3. `spread` holds that last matrix.
        Higher orders leave a tiny net torque. If `constrained`, the target's is set to cancel it.
        """
        stretch = 1 / np.sinc(np.sqrt(_sphere.dot(logs, logs)) / np.pi)
        relief = (target.spread @ logs.transpose(2, 0, 1)).transpose(2, 1, 0)
        # Beside its hub, the single spoke of an s-rep's row weighs as much as an atom's two.
        weights = target.weights.repeat(self.per_atom) * 2 / self.per_atom
        pull = (stretch[:, None] * target.spokes.T + relief) * weights
        scales = np.exp(self.log_scales)[:, None, None]
        moments = scales * (target.hubs.T @ self.hubs) + pull @ self.spokes
        if constrained:
            net = np.mean(moments @ self.rotations.mT, axis=0)
            target.torque = (net - net.T) / 2
        rotations = nearest_rotation(moments - target.torque @ self.rotations)
        change = np.abs(rotations - self.rotations).max()
        self.rotations = rotations
        return change

    def scale_towards(self, target: _Target, constrained: bool) -> float:
        """Take a Newton step on the log scales; return the largest change.

        If `constrained`, the target's multiplier is set so that the steps sum to zero.
        """
        scales = np.exp(self.log_scales)
        own = scales**2 * np.einsum("nai,nai->n", self.hubs, self.hubs)
        shared = scales * np.einsum("nij,nij->n", self.rotations, target.hubs.T @ self.hubs)
        widths = (self.log_radii + self.log_scales[:, None] - target.log_radii) @ target.weights
        slopes = own - shared + widths
        curvatures = np.maximum(2 * own - shared, own) + target.weights.sum()
        if constrained:
            target.multiplier = -np.sum(slopes / curvatures) / np.sum(1 / curvatures)
        steps = (slopes + target.multiplier) / curvatures
        self.log_scales = self.log_scales - steps
        return np.abs(steps).max()

    def similarities(self) -> tuple[NDArray, NDArray, NDArray]:
        scales = np.exp(self.log_scales)
        translations = -scales[:, None] * np.einsum("nij,nj->ni", self.rotations, self.centres)
        return scales, self.rotations, translations


class MRepAlignment(TransformerMixin, BaseEstimator):
    r"""Bring m-reps or s-reps to a common position, orientation and scale.

    The similarities :math:`S_i` minimise equation (16),

    .. math:: \sum_{i < j} d(S_i \cdot M_i, S_j \cdot M_j)^2,

    starting from the Procrustes alignment of the implied boundary points. That sum is least
    when every model shrinks to a point, so the scales are held to a geometric mean of 1,
    which also keeps the unit of length. The result is centred on the origin and has the
    average orientation of the input. The minimum is that of Algorithm 3, reached by
    closed-form steps on all models at once.

    Parameters
    ----------
    space : MReps or SReps
        Space of the models. If it has no mean radii, those of the aligned models are used.
    scaling : bool
        Whether to remove size. If False, the models are only turned and shifted.
        Optional, default: True.
    tol : float
        Change of any rotation or log scale below which the iteration stops.
        Optional, default: 1e-11.
    max_iter : int
        Most iterations. A ``ConvergenceWarning`` says when they were not enough.
        Optional, default: 500.

    Attributes
    ----------
    scales_ : array-like, shape=[n_samples]
        Scale s of each model's similarity, which takes a hub x to s R x + w.
    rotations_ : array-like, shape=[n_samples, 3, 3]
        Its rotation R.
    translations_ : array-like, shape=[n_samples, 3]
        Its translation w.
    mean_ : array-like, shape=[*space.shape]
        Intrinsic mean of the aligned models.
    n_iter_ : int
        Number of iterations taken.
    space_ : MReps or SReps
        `space`, with the mean radii of the aligned models if it had none.

    Examples
    --------
    >>> from mrep_geomstats.geometry import MReps
    >>> model = MReps(6).random_point()
    >>> moved = SimilarityAction(MReps(6))((4.0, gs.eye(3), gs.ones(3)), model)
    >>> MRepAlignment(MReps(6)).fit([model, moved]).scales_.round(6)
    array([2. , 0.5])
    """

    def __init__(
        self, space: SkeletalModels, scaling: bool = True, tol: float = 1e-11, max_iter: int = 500
    ) -> None:
        self.space = space
        self.scaling = scaling
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Array, y: None = None) -> Self:
        """Align a cohort to its own mean.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Models in correspondence, or a single model.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        self : MRepAlignment
            The fitted estimator.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Array, y: None = None) -> Array:
        """Align a cohort to its own mean, and return it.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Models in correspondence, or a single model.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        aligned : array-like, same shape as X
            The models after their similarities.

        Raises
        ------
        ValueError
            If a model is not valid, or if the aligned spokes have no unique mean.
        """
        if not isinstance(self.space, SkeletalModels):
            name = type(self.space).__name__
            raise TypeError(f"MRepAlignment works on MReps and SReps, got {name}.")
        X, single = check_points(self.space, X)
        act = SimilarityAction(self.space)
        models = _Models(gs.to_numpy(X))
        boundary, log_sizes = models.boundary()
        models.rotations = generalised_procrustes(boundary)
        if self.scaling:
            models.log_scales = log_sizes.mean() - log_sizes
        check_spokes_are_localised(act(models.similarities(), X))

        mean_radii = gs.to_numpy(self.space.mean_radii) if self.space.has_mean_radii else None
        spokes = np.sum(models.spokes @ models.rotations.mT, axis=0)
        spokes /= np.linalg.norm(spokes, axis=1, keepdims=True)
        for iteration in range(self.max_iter):
            logs = models.spoke_logs(spokes)
            target = models.average(spokes, logs, mean_radii)
            change = self._step(models, target, logs, constrained=True)
            change, spokes = max(change, np.abs(target.spokes - spokes).max()), target.spokes
            self.n_iter_ = iteration + 1
            if change < self.tol:
                break
        else:
            self._warn()

        # Any common rotation is as good: choose the one that turns the models least.
        self._frame = nearest_rotation(models.rotations.sum(axis=0)).T
        self._target = target
        self.scales_, self.rotations_, self.translations_ = self._similarities(models)
        aligned = act((self.scales_, self.rotations_, self.translations_), X)
        self.mean_ = act((1.0, self._frame, np.zeros(3)), target.atoms())
        self.space_ = space_for(self.space, aligned)
        return aligned[0] if single else aligned

    def transform(self, X: Array) -> Array:
        """Align models to the fitted mean, each by itself.

        A free alignment to the mean would shrink a model. The multiplier of the fitted
        constraint on the scales prevents that, so a model of the cohort lands where
        :meth:`fit_transform` put it.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Models, or a single model.

        Returns
        -------
        aligned : array-like, same shape as X
            The models after their similarities.
        """
        check_is_fitted(self)
        X, single = check_points(self.space_, X)
        models, target = _Models(gs.to_numpy(X)), self._target
        boundary, log_sizes = models.boundary()
        mean_boundary, mean_log_size = _Models(target.atoms()[None]).boundary()
        models.rotations = nearest_rotation(mean_boundary.mT @ boundary)
        if self.scaling:
            models.log_scales = mean_log_size - log_sizes
        for _ in range(self.max_iter):
            logs = models.spoke_logs(target.spokes)
            if self._step(models, target, logs, constrained=False) < self.tol:
                break
        else:
            self._warn()
        aligned = SimilarityAction(self.space_)(self._similarities(models), X)
        return aligned[0] if single else aligned

    def _step(self, models: _Models, target: _Target, logs: NDArray, constrained: bool) -> float:
        turn = models.turn_towards(target, logs, constrained)
        return max(turn, models.scale_towards(target, constrained)) if self.scaling else turn

    def _similarities(self, models: _Models) -> tuple[Array, Array, Array]:
        scales, rotations, translations = models.similarities()
        return scales, self._frame @ rotations, translations @ self._frame.T

    def _warn(self) -> None:
        warnings.warn(
            f"The alignment did not converge in {self.max_iter} iterations. "
            "Raise max_iter, or check that the atoms of the models correspond.",
            ConvergenceWarning,
            stacklevel=3,
        )
