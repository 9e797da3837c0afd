"""Telling two classes of shapes apart, and the deformation that does it."""

from dataclasses import dataclass, field

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_points, is_medial
from mrep_geomstats.learning.alignment import MRepAlignment
from mrep_geomstats.learning.permutation import Seed
from mrep_geomstats.learning.pga import PGA

#: Fewest cases of a class that leave two to learn from in every fold.
MIN_CLASS_SIZE = 4


def make_classifier(space: Manifold, alignment: BaseEstimator | str = "auto") -> Pipeline:
    """Build a classifier of two classes: alignment, PGA, linear discriminant.

    The discriminant takes both classes to be equally likely. It shrinks its covariance by a tenth
    towards a sphere: more would let the large modes drown a difference in the small ones.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    alignment : transformer, "auto" or "passthrough"
        By default :class:`MRepAlignment` on medial models, and nothing on other spaces.
        Optional, default: "auto".

    Returns
    -------
    pipeline : sklearn.pipeline.Pipeline
        With the steps ``alignment``, ``pga`` and ``discriminant``.
    """
    if alignment == "auto":
        medial = is_medial(space) and space.point_ndim == 2
        alignment = MRepAlignment(space) if medial else "passthrough"
    discriminant = LinearDiscriminantAnalysis("lsqr", shrinkage=0.1, priors=[0.5, 0.5])
    first = clone(alignment, safe=False)
    return Pipeline([("alignment", first), ("pga", PGA(space)), ("discriminant", discriminant)])


@dataclass(frozen=True, eq=False)
class Discrimination:
    """How well two classes can be told apart.

    Attributes
    ----------
    accuracy : float
        Cross-validated share of each class that is recognised, averaged over both. Chance is 0.5
        whatever their sizes.
    auc : float
        Area under the ROC curve of `decisions`.
    decisions : array-like, shape=[n_samples]
        Each point's score from the fold that left it out. Positive stands for the second class.
    pipeline : Pipeline
        Fitted to all points.
    base_point : array-like, shape=[*space.shape]
        Their mean.
    direction : array-like, shape=[*space.shape]
        Tangent vector there, normal to the separating plane and towards the second class. Its
        length is the standard deviation of the points along it.
    """

    accuracy: float
    auc: float
    decisions: NDArray = field(repr=False)
    pipeline: Pipeline = field(repr=False)
    base_point: Array = field(repr=False)
    direction: Array = field(repr=False)


def discriminate(
    space: Manifold,
    X: Array,
    y: ArrayLike,
    *,
    subjects: ArrayLike | None = None,
    alignment: BaseEstimator | str = "auto",
    n_folds: int = 5,
    rng: Seed = None,
) -> Discrimination:
    """Cross-validate :func:`make_classifier`, with all its steps in the folds.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    X : array-like, shape=[n_samples, *space.shape]
        Points. M-reps need not be aligned.
    y : array-like, shape=[n_samples]
        Two labels, each on at least four points. They are taken in sorted order.
    subjects : array-like, shape=[n_samples]
        Points of one subject stay in one fold.
        Optional, default: None.
    alignment : transformer or str
        See :func:`make_classifier`.
        Optional, default: "auto".
    n_folds : int
        Number of folds, or the size of the smaller class if that is less.
        Optional, default: 5.
    rng : numpy.random.Generator or int
        Source of randomness for the folds, or its seed.
        Optional, default: None.

    Returns
    -------
    result : Discrimination
        The accuracy, and the discriminating direction.
    """
    X, _ = check_points(space, X)
    classes, second, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) != 2 or sizes.min() < MIN_CLASS_SIZE:
        raise ValueError(
            f"Expected two classes of at least {MIN_CLASS_SIZE} points, got sizes {sizes.tolist()}."
        )
    pipeline, seed = make_classifier(space, alignment), np.random.default_rng(rng).integers(2**31)
    decisions = cross_val_predict(
        pipeline,
        X,
        second,
        groups=np.arange(len(X)) if subjects is None else subjects,
        cv=StratifiedGroupKFold(min(n_folds, sizes.min()), shuffle=True, random_state=seed),
        method="decision_function",
    )
    pga, (weights,) = pipeline.fit(X, second)["pga"], pipeline["discriminant"].coef_
    weights = weights / (np.linalg.norm(weights) or 1.0)
    deviation = np.sqrt(weights**2 @ gs.to_numpy(pga.explained_variance_))
    return Discrimination(
        accuracy=float(balanced_accuracy_score(second, (decisions > 0).astype(int))),
        auc=float(roc_auc_score(second, decisions)),
        decisions=decisions,
        pipeline=pipeline,
        base_point=pga.base_point_,
        direction=pga.chart_.tangent_vectors(deviation * weights @ gs.to_numpy(pga.axes_)),
    )
