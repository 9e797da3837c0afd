"""The estimator that finds an object in images, as an m-rep."""

import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.fitting import MRepFitter, Template
from mrep_geomstats.fitting.entries import prefixed
from mrep_geomstats.fitting.fitter import check_cases, sides_of, stack_fits
from mrep_geomstats.fitting.jobs import (
    Jobs,
    Progress,
    all_of,
    single_threaded,
    sort_out,
    with_failures,
)
from mrep_geomstats.fitting.labels import Label, parse_label, select
from mrep_geomstats.segmentation import cohort, storage
from mrep_geomstats.segmentation.case import Segmented, segment_case
from mrep_geomstats.segmentation.image import Image, as_image, check_match, overlap
from mrep_geomstats.segmentation.posterior import PRIORS
from mrep_geomstats.segmentation.prior import ShapePrior
from mrep_geomstats.segmentation.window import Window
from mrep_geomstats.surface import implied_surface
from mrep_geomstats.surface.lattice import LatticeLike

MIN_CASES = 3
STEPS_A_CASE, MAX_STEPS = 100, 3300


class MRepSegmenter(BaseEstimator):
    r"""Segment images with a PGA of m-reps as the prior, section VI-A.

    The mean is placed in the image. Then position, orientation, scale and the coefficients
    :math:`\alpha_k` of the modes maximise

    .. math:: \log p(I | M) - \frac{1}{2} \sum_k \alpha_k^2 / \lambda_k,

    and the single atoms are refined. The image term is learned in the model's own frame.

    An image or a label map is an array, a pair ``(array, affine)``, a nibabel image, or a function
    without arguments that returns one of these, so that they need not all be in memory.

    Parameters
    ----------
    lattice, label, template
        See :class:`~mrep_geomstats.fitting.MRepFitter`, which fits the training label maps.
    n_components : int or float
        Number of modes or, between 0 and 1, the share of the variance that they must hold.
    prior : {"pga", "mean", "none"}
        ``"mean"`` only moves, turns and scales the mean. ``"none"`` frees all atoms without any
        prior. They show what the prior is worth, and can be set after training.
    refine : bool
        Whether single atoms are refined after the PGA stage. It too can be set after training.
    n_steps : int
        Training steps of the image term. By default 100 a case, and at most 3,300.
    random_state : int or None
        Seed of that training.
    n_jobs : int
        Number of processes. Training gains little from more than two.
    progress : callable
        Wraps each long loop, for example ``tqdm``.

    Attributes
    ----------
    lattice_ : Lattice
        Lattice of the models.
    template_ : Template
        What the training label maps were fitted to. Fits to it correspond to the segmentations.
    prior_ : ShapePrior
        The PGA's `mean` and `modes`, for an object of unit volume.
    fits_ : dict of Fit
        The m-rep of each training case that was used, by position. A saved file has none.
    failures_, doubts_ : dict of str
        Why a training case was left out, and why one that was used should be looked at.

    Examples
    --------
    >>> x, y, z = np.ogrid[-22:23, -14:15, -10:11]
    >>> masks = [(x / a) ** 2 + (y / 8) ** 2 + (z / 4.5) ** 2 < 1 for a in (13, 14, 16, 15)]
    >>> images = [mask + np.random.default_rng(0).normal(0, 0.2, mask.shape) for mask in masks]
    >>> segmenter = MRepSegmenter("3x5", n_steps=40).fit(images[:3], masks[:3])
    >>> segmenter.score(images[3:], masks[3:]) > 0.9
    True
    """

    KIND = "segmenter"

    def __init__(
        self,
        lattice: LatticeLike | None = None,
        label: Label = None,
        template: Template | None = None,
        n_components: float | None = 0.95,
        prior: str = "pga",
        refine: bool = True,
        n_steps: int | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.lattice = lattice
        self.label = label
        self.template = template
        self.n_components = n_components
        self.prior = prior
        self.refine = refine
        self.n_steps = n_steps
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _fitter(self) -> MRepFitter:
        return MRepFitter(
            self.lattice, self.label, self.template, n_jobs=self.n_jobs, progress=self.progress
        )

    def check_parameters(self) -> None:
        """Say what is wrong with the parameters, if anything is."""
        if not isinstance(self.template, Template | None):
            raise ValueError("A segmenter finds one figure, so its template must be that of one.")
        self._fitter().check_parameters()
        if self.prior not in PRIORS:
            raise ValueError(f"prior must be one of {PRIORS}, got {self.prior!r}.")
        steps = self.n_steps
        if steps is not None and not (isinstance(steps, numbers.Integral) and steps > 0):
            raise ValueError(f"n_steps must be a whole number above 0, got {steps!r}.")

    def fit(
        self,
        X: Sequence[Any],
        y: Sequence[Any],
        mirrored: Sequence[bool | None] | None = None,
        names: Sequence[str] | None = None,
        skip_failures: bool = False,
    ) -> Self:
        """Fit m-reps to the label maps, run their PGA, and learn the image term.

        Parameters
        ----------
        X : sequence, length n_samples
            At least three images.
        y : sequence, length n_samples
            Their label maps, each on its image's voxels.
        mirrored : sequence of bool or None, length n_samples
            Whether each case is a mirror image. None leaves that to its shape.
        names : sequence of str, length n_samples
            What messages call the cases. By default, their positions.
        skip_failures : bool
            Whether a case that cannot be used is listed in `failures_` and left out.

        Returns
        -------
        self : MRepSegmenter
            The fitted estimator.

        Raises
        ------
        ValueError
            Naming a case that cannot be used and the cause, before the long part of training.
        """
        self.check_parameters()
        mirrored, jobs = sides_of(X, mirrored), Jobs(self.n_jobs, self.progress)
        check_cases(y, len(X), "label maps")
        failures: dict[int, str] = {}

        def usable(indices: Iterable[int], results: Iterable[Any]) -> dict[int, Any]:
            found, failed = sort_out(indices, results)
            failures.update(failed)
            causes = {f"In case {names[i] if names else i}": why for i, why in failures.items()}
            if causes and not skip_failures:
                raise with_failures("Not every case can be used.", causes)
            if len(found) < MIN_CASES:
                lack = f"Training needs at least {MIN_CASES} usable cases, and has {len(found)}."
                raise with_failures(lack, causes)
            return found

        pairs = [(image, labels, self.label) for image, labels in zip(X, y, strict=True)]
        solids = usable(range(len(X)), jobs.map(cohort.read_pair, pairs, "Reading"))
        cases, mirrors = list(solids.values()), [mirrored[index] for index in solids]
        fitter = self._fitter().fit(cases, mirrored=mirrors)
        fits = usable(solids, fitter.fit_each(cases, mirrors))

        models = np.array([fit.point for fit in fits.values()])
        prior = single_threaded(ShapePrior.learn, models, fitter.lattice_, self.n_components)
        window = Window.around(implied_surface(prior.mean, prior.lattice))
        tasks = [(X[index], solids[index], fit, prior, window) for index, fit in fits.items()]
        sightings = usable(fits, jobs.map(cohort.sight, tasks, "Looking"))
        unrelated, doubts = cohort.mismatches(sightings)
        sightings |= {index: ValueError(cause) for index, cause in unrelated.items()}
        sightings = usable(sightings, sightings.values())

        n_steps = self.n_steps or min(STEPS_A_CASE * len(sightings), MAX_STEPS)
        self.knowledge_ = cohort.learn(sightings, prior, window, n_steps, self.random_state, jobs)
        self.template_, self.lattice_, self.prior_ = fitter.template_, prior.lattice, prior
        self.fits_ = {index: fits[index] for index in sightings}
        self.failures_, self.doubts_ = failures, doubts
        return self

    def segment(self, image: Any, point: ArrayLike | None = None) -> Segmented:
        """Segment one image.

        Parameters
        ----------
        image : image
            A crop like the training images, or a larger image, which is searched.
        point : array-like, shape=[3]
            Any point of the object, in world coordinates. It confines the search.

        Returns
        -------
        result : Segmented
            The m-rep, its mask and its scores, and any doubts.

        Raises
        ------
        ValueError
            If the image cannot be read, or shows no such object.
        """
        check_is_fitted(self)
        self.check_parameters()
        return single_threaded(segment_case, self.knowledge_, image, point, self.prior, self.refine)

    def segment_each(
        self, X: Sequence[Any], points: Sequence[ArrayLike | None] | None = None
    ) -> Iterator[Segmented | ValueError]:
        """Segment images, and carry on past those that fail.

        Parameters
        ----------
        X : sequence, length n_samples
            The images.
        points : sequence of array-like or None, length n_samples
            A point of the object in each, where one is known.

        Returns
        -------
        results : iterator of Segmented or ValueError
            For each image in turn, its segmentation or the reason why there is none.
        """
        check_is_fitted(self)
        self.check_parameters()
        check_cases(X, name="images")
        points = [None] * len(X) if points is None else points
        check_cases(points, len(X), "points")
        pairs = zip(X, points, strict=True)
        cases = [(self.knowledge_, *pair, self.prior, self.refine) for pair in pairs]
        return Jobs(self.n_jobs, self.progress).map(segment_case, cases, "Segmenting")

    def predict(self, X: Sequence[Any]) -> list[NDArray]:
        """Return the object's mask on the grid of each image, or raise for one that has none."""
        return [result.mask for result in all_of(self.segment_each(X))]

    def transform(self, X: Sequence[Any]) -> NDArray:
        """Return the m-reps, [n_samples, n_atoms, 10], with one handedness and not aligned."""
        return stack_fits(self.segment_each(X), self.lattice_.n_atoms)

    def score(self, X: Sequence[Any], y: Sequence[Any]) -> float:
        """Return the mean Dice of the masks of images `X` with their label maps `y`."""
        check_cases(y, len(X), "label maps")
        overlaps = []
        for result, labels in zip(all_of(self.segment_each(X)), map(as_image, y), strict=True):
            found, truth = Image(result.mask, result.affine), select(labels.values, self.label)
            check_match(found, labels)
            overlaps.append(overlap(found.resample(truth.shape, labels.affine) > 0.5, truth))
        return float(np.mean(overlaps))

    def to_arrays(self) -> dict[str, Any]:
        """Return the entries of its ``.npz`` file. They hold no training case."""
        check_is_fitted(self)
        options = {"label": parse_label(self.label), "prior": self.prior, "refine": self.refine}
        own = prefixed("options/", options) | prefixed("template/", self.template_.to_arrays())
        return storage.to_arrays(self.knowledge_) | own

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Self:
        """Undo :meth:`to_arrays`."""
        known = storage.from_arrays(arrays)
        self = cls(known.posterior.prior.lattice, **storage.group("options", arrays))
        self.knowledge_, self.prior_ = known, known.posterior.prior
        self.lattice_, self.label = self.prior_.lattice, parse_label(self.label)
        self.template_ = Template.from_arrays(storage.group("template", arrays))
        self.fits_, self.failures_, self.doubts_ = {}, {}, {}
        return self
