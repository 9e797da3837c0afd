"""How points on a manifold change with covariates."""

from typing import Self

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_points
from mrep_geomstats.learning.intrinsic_mean import IntrinsicMean
from mrep_geomstats.learning.permutation import (
    PermutationResult,
    Seed,
    as_columns,
    association_test,
    nuisance_basis,
)
from mrep_geomstats.learning.tangent_coordinates import TangentCoordinates
from mrep_geomstats.learning.two_sample import site_blocks


class TangentRegression(RegressorMixin, BaseEstimator):
    r"""Least squares in the tangent space at the mean.

    Each covariate moves the mean along a geodesic.

    .. math:: y \approx Exp_\mu\left(\sum_j (x_j - \bar x_j)\, \beta_j\right)

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.

    Attributes
    ----------
    base_point_ : array-like, shape=[*space.shape]
        The intrinsic mean, which is predicted at the mean of the covariates.
    coef_ : array-like, shape=[n_covariates, *space.shape]
        Tangent vectors: the change for one unit of each covariate.
    space_ : Manifold
        `space`, with the mean radii of the data if it had none.

    Examples
    --------
    >>> from geomstats.geometry.spd_matrices import SPDMatrices
    >>> tensors = gs.array([gs.eye(2), 2 * gs.eye(2), 4 * gs.eye(2)])
    >>> TangentRegression(SPDMatrices(2)).fit([0, 1, 2], tensors).predict([3]).round(6)
    array([[[8., 0.],
            [0., 8.]]])
    """

    def __init__(self, space: Manifold) -> None:
        self.space = space

    def fit(self, X: ArrayLike, y: Array) -> Self:
        """Fit the slopes.

        Parameters
        ----------
        X : array-like, shape=[n_samples, n_covariates] or [n_samples]
            Covariates.
        y : array-like, shape=[n_samples, *space.shape]
            Points. M-reps should be aligned first.

        Returns
        -------
        self : TangentRegression
            The fitted estimator.
        """
        self._chart = chart = TangentCoordinates(self.space)
        coordinates = np.atleast_2d(gs.to_numpy(chart.fit_transform(y)))
        covariates = as_columns(X, len(coordinates))
        if nuisance_basis(covariates).shape[1] <= covariates.shape[1]:
            raise ValueError("A covariate is constant, or the others determine it.")
        self._units = covariates.std(axis=0)
        self._linear = LinearRegression().fit(covariates / self._units, coordinates)
        self.space_, self.base_point_ = chart.space_, chart.base_point_
        self.coef_ = chart.tangent_vectors((self._linear.coef_ / self._units).T)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Compute the points that are expected.

        Parameters
        ----------
        X : array-like, shape=[n_samples, n_covariates] or [n_samples]
            Covariates.

        Returns
        -------
        points : array-like, shape=[n_samples, *space.shape]
            Points.
        """
        check_is_fitted(self)
        covariates = as_columns(rows := np.atleast_1d(X), len(rows))
        if covariates.shape[1] != len(self._units):
            raise ValueError(f"Expected {len(self._units)} covariates, got {covariates.shape[1]}.")
        return self._chart.inverse_transform(self._linear.predict(covariates / self._units))

    def score(self, X: ArrayLike, y: Array) -> float:
        """Compute 1 less the mean squared geodesic error over the variance (8).

        Parameters
        ----------
        X : array-like, shape=[n_samples, n_covariates] or [n_samples]
            Covariates.
        y : array-like, shape=[n_samples, *space.shape]
            The points that were observed.

        Returns
        -------
        score : float
            At most 1.
        """
        errors = self.space_.metric.squared_dist(self.predict(X), check_points(self.space_, y)[0])
        return 1 - float(gs.mean(errors)) / IntrinsicMean(self.space_).fit(y).variance_


def regression_test(
    space: Manifold,
    X: Array,
    predictor: ArrayLike,
    *,
    covariates: ArrayLike | None = None,
    n_resamples: int = 9999,
    rng: Seed = None,
) -> PermutationResult:
    """Test whether points change with a predictor, and in which factor of the space.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    X : array-like, shape=[n_samples, *space.shape]
        Independent points. M-reps should be aligned first.
    predictor : array-like, shape=[n_samples]
        Such as age.
    covariates : array-like, shape=[n_samples, q] or [n_samples]
        Numbers whose linear effect is allowed for.
        Optional, default: None.
    n_resamples : int
        Number of permutations.
        Optional, default: 9999.
    rng : numpy.random.Generator or int
        Source of randomness, or its seed.
        Optional, default: None.

    Returns
    -------
    result : PermutationResult
        With the sites and parts of :func:`~mrep_geomstats.learning.two_sample_test`.
    """
    _, layout, blocks = site_blocks(space, X)
    return association_test(
        blocks,
        predictor,
        parts=layout.parts,
        covariates=covariates,
        n_resamples=n_resamples,
        rng=rng,
    )
