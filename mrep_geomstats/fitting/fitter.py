"""The estimator that turns segmentations into m-reps."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.fitting.case import Fit, fit_case
from mrep_geomstats.fitting.cloud import Cloud
from mrep_geomstats.fitting.cohort import PASSES, choose_sample, learn_template
from mrep_geomstats.fitting.jobs import Jobs, Progress, all_of, sort_out, with_failures
from mrep_geomstats.fitting.labels import Label, parse_label
from mrep_geomstats.fitting.lattice_search import search_lattices
from mrep_geomstats.fitting.segmentation import as_segmentation
from mrep_geomstats.fitting.template import Template
from mrep_geomstats.surface import Lattice, as_lattice
from mrep_geomstats.surface.lattice import LatticeLike

DEFAULT_LATTICE = Lattice(3, 8)

Mirrors = Sequence[bool | None]


def _volume(case: Any, label: Label) -> float:
    return as_segmentation(case, label).volume


def _cloud(case: Any, label: Label) -> Cloud:
    return Cloud(as_segmentation(case, label))


def _fit(template: Template, case: Any, label: Label, mirror: bool | None) -> Fit:
    return fit_case(template, as_segmentation(case, label), mirror)


class MRepFitter(TransformerMixin, BaseEstimator):
    """Fit valid m-reps to segmentations, in correspondence across a cohort.

    :meth:`fit` learns a template from up to 64 cases. :meth:`transform` then fits each case to
    it, by itself, so cases that come later are in correspondence with the first.

    A case is any of: an array of labels; a pair ``(array, affine)``; a nibabel image; a mesh with
    ``vertices`` and ``faces``, or that pair; a :class:`Segmentation`; or a function without
    arguments that returns one of these, so that images need not all be in memory.

    Parameters
    ----------
    lattice : str or pair of int
        Rows by columns, with the columns along the object's length. ``"auto"`` takes the
        smallest lattice that reaches `tolerance`. By default, the template's or else 3x8.
    label : int, sequence of int or str
        Value of the object in label maps; ``[1, 2]`` or ``"1+2"`` is their union. Without it a
        map must hold a single value besides 0.
    template : Template
        Template of an earlier study, to use instead of learning one.
    mirror : {"auto", "never"}
        Whether a case that is clearly a mirror image of the others is recognised as one.
    tolerance : float
        Mean of 1 - Dice that ``lattice="auto"`` aims for.
    n_jobs : int
        Number of processes. ``joblib.parallel_config`` can send the work to a cluster.
    progress : callable
        Wraps each loop over cases, for example ``tqdm``.

    Attributes
    ----------
    template_ : Template
        What every fit starts from.
    lattice_ : Lattice
        Lattice of the fits.
    lattice_errors_ : dict
        With ``lattice="auto"``, the error on each lattice that was tried.

    Examples
    --------
    >>> x, y, z = np.ogrid[-16:17, -10:11, -7:8]
    >>> masks = [(x / a) ** 2 + (y / 8) ** 2 + (z / 4.5) ** 2 < 1 for a in (13, 15)]
    >>> MRepFitter("3x5").fit_transform(masks).shape
    (2, 15, 10)
    """

    def __init__(
        self,
        lattice: LatticeLike | None = None,
        label: Label = None,
        template: Template | None = None,
        mirror: str = "auto",
        tolerance: float = 0.06,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.lattice = lattice
        self.label = label
        self.template = template
        self.mirror = mirror
        self.tolerance = tolerance
        self.n_jobs = n_jobs
        self.progress = progress

    def check_parameters(self) -> Lattice | None:
        """Return the lattice, or None if it is to be searched for; or say what is wrong."""
        parse_label(self.label)
        if self.mirror not in ("auto", "never"):
            raise ValueError(f"mirror must be 'auto' or 'never', got {self.mirror!r}.")
        if not 0 < self.tolerance < 1:
            raise ValueError(f"tolerance must be between 0 and 1, got {self.tolerance!r}.")
        auto = isinstance(self.lattice, str) and self.lattice.lower() == "auto"
        asked = None if auto or self.lattice is None else as_lattice(self.lattice)
        if self.template is None:
            return None if auto else asked or DEFAULT_LATTICE
        if asked not in (None, self.template.lattice):
            raise ValueError(f"The template's lattice is {self.template.lattice}, not {asked}.")
        return self.template.lattice

    def fit(self, X: Sequence[Any], y: None = None, mirrored: Mirrors | None = None) -> Self:
        """Learn the template. Cases that cannot be used are passed over.

        Parameters
        ----------
        X : sequence, length n_samples
            The cases.
        y : None
            Ignored.
        mirrored : sequence of bool or None, length n_samples
            Whether each case is to be mirrored. None leaves that to `mirror`.

        Returns
        -------
        self : MRepFitter
            The fitted estimator.
        """
        lattice, mirrors = self.check_parameters(), sides_of(X, mirrored, self.mirror)
        self.lattice_errors_: dict[Lattice, float] = {}
        self.template_ = self.template or self._learn(X, mirrors, lattice)
        self.lattice_ = self.template_.lattice
        return self

    def _learn(self, X: Sequence[Any], mirrors: Mirrors, lattice: Lattice | None) -> Template:
        jobs, cases = Jobs(self.n_jobs, self.progress), [(case, self.label) for case in X]
        sample = list(range(len(X)))
        if len(X) > PASSES[-1]:
            volumes = successes(sample, jobs.map(_volume, cases, "Reading"))
            chosen = choose_sample(list(volumes.values()), [mirrors[index] for index in volumes])
            sample = np.take(list(volumes), chosen).tolist()
        clouds = successes(sample, jobs.map(_cloud, [cases[i] for i in sample], "Outlining"))
        mirrors = [mirrors[index] for index in clouds]
        if lattice is None:
            objects = [as_segmentation(*cases[index]) for index in clouds]
            errors = self.lattice_errors_ = search_lattices(objects, mirrors, self.tolerance, jobs)
            lattice = min(errors, key=errors.__getitem__)
        return learn_template(list(clouds.values()), lattice, mirrors, jobs)

    def fit_each(
        self, X: Sequence[Any], mirrored: Mirrors | None = None
    ) -> Iterator[Fit | ValueError]:
        """Fit cases to the template, and carry on past those that fail.

        Parameters
        ----------
        X : sequence, length n_samples
            The cases.
        mirrored : sequence of bool or None, length n_samples
            Whether each case is to be mirrored. None leaves that to `mirror`.

        Returns
        -------
        fits : iterator of Fit or ValueError
            For each case in turn, its model where the object is and the quality of the fit, or
            the reason why there is none.
        """
        check_is_fitted(self)
        pairs = zip(X, sides_of(X, mirrored, self.mirror), strict=True)
        cases = [(self.template_, case, self.label, mirror) for case, mirror in pairs]
        return Jobs(self.n_jobs, self.progress).map(_fit, cases, "Fitting")

    def transform(self, X: Sequence[Any], mirrored: Mirrors | None = None) -> NDArray:
        """Fit cases to the template.

        Parameters
        ----------
        X : sequence, length n_samples
            The cases.
        mirrored : sequence of bool or None, length n_samples
            Whether each case is to be mirrored. None leaves that to `mirror`.

        Returns
        -------
        models : array-like, shape=[n_samples, n_atoms, 10]
            Each where its object is, except that mirror images are reflected in x = 0, so
            that all have one handedness. They are not aligned.

        Raises
        ------
        ValueError
            Naming the first case that fails, and the cause.
        """
        return stack_fits(self.fit_each(X, mirrored), self.lattice_.n_atoms)

    def fit_transform(
        self, X: Sequence[Any], y: None = None, mirrored: Mirrors | None = None
    ) -> NDArray:
        """Call :meth:`fit`, then :meth:`transform`, with the same cases and sides."""
        return self.fit(X, mirrored=mirrored).transform(X, mirrored)


def check_cases(X: Sequence[Any], n_cases: int | None = None, name: str = "cases") -> None:
    """Refuse one image or path where a list is due, and a list of another length than `n_cases`."""
    is_pair = isinstance(X, tuple) and len(X) == 2 and getattr(X[1], "shape", None) == (4, 4)
    if is_pair or isinstance(X, str) or not hasattr(X, "__len__") or getattr(X, "ndim", 0) == 3:
        raise TypeError(f"Expected a list of {name}. For a single one, pass a list of one.")
    if n_cases not in (None, len(X)):
        raise ValueError(f"There are {n_cases} cases, but {len(X)} {name}.")


def sides_of(X: Sequence[Any], mirrored: Mirrors | None, mirror: str = "auto") -> Mirrors:
    """Say for each case whether it is to be mirrored. None leaves that to its shape."""
    check_cases(X)
    mirrored = [None] * len(X) if mirrored is None else mirrored
    check_cases(mirrored, len(X), "values of `mirrored`")
    default = None if mirror == "auto" else False
    return [default if side is None else bool(side) for side in mirrored]


def successes(indices: Iterable[int], results: Iterable[Any]) -> dict[int, Any]:
    """Keep the results that are no errors, by index. There must be one."""
    usable, failures = sort_out(indices, results)
    if not usable:
        causes = {f"In case {index}": cause for index, cause in failures.items()}
        raise with_failures("There is no case to learn a template from.", causes)
    return usable


def stack_fits(fits: Iterable[Any], n_atoms: int) -> NDArray:
    """Gather the models of fits, or raise the first failure."""
    return np.reshape([fit.point for fit in all_of(fits)], (-1, n_atoms, 10))
