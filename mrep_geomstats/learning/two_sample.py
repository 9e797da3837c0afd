"""Whether two groups of points on a manifold differ, and where."""

from dataclasses import dataclass, field

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_points
from mrep_geomstats.learning.frames import Frame
from mrep_geomstats.learning.permutation import PermutationResult, Seed, block_test
from mrep_geomstats.learning.tangent_coordinates import TangentCoordinates


class SiteLayout:
    """The coordinates of a frame, arranged by site and by part.

    Small sites are filled with zeros.

    Parameters
    ----------
    frame : Frame
        Without `sites` it is one site, and without `parts` each site is one part.
    dim : int
        Number of coordinates.

    Attributes
    ----------
    parts : dict of slice
        The columns of each part.
    """

    def __init__(self, frame: Frame, dim: int) -> None:
        self.sites = np.asarray(getattr(frame, "sites", np.zeros(dim, int)))
        self.columns, self.parts, self.width = np.zeros(dim, int), {}, 0
        for name, mask in (getattr(frame, "parts", None) or {"all": np.ones(dim, bool)}).items():
            members = np.flatnonzero(mask)
            members = members[np.argsort(self.sites[members], kind="stable")]
            sites = self.sites[members]
            places = np.arange(len(members)) - np.searchsorted(sites, sites)
            self.columns[members] = self.width + places
            self.parts[name] = slice(self.width, self.width + places.max() + 1)
            self.width = self.parts[name].stop

    def blocks(self, coordinates: NDArray) -> NDArray:
        """Arrange coordinates [n, dim] as [n, n_sites, k], less mere rounding."""
        spread = np.ptp(coordinates, axis=0)
        blocks = np.zeros((len(coordinates), self.sites.max() + 1, self.width))
        blocks[:, self.sites, self.columns] = coordinates * (spread > 1e-11 * spread.max())
        return blocks

    def coordinates(self, block: NDArray) -> NDArray:
        """Take one block [n_sites, k] back to coordinates [dim]."""
        return block[self.sites, self.columns]


def site_blocks(space: Manifold, X: Array) -> tuple[TangentCoordinates, SiteLayout, NDArray]:
    """Take points to coordinates at their mean, arranged as [n, n_sites, k]."""
    chart = TangentCoordinates(space)
    coordinates = np.atleast_2d(gs.to_numpy(chart.fit_transform(X)))
    layout = SiteLayout(chart.frame_, chart.dim_)
    return chart, layout, layout.blocks(coordinates)


@dataclass(frozen=True, eq=False)
class TwoSampleResult(PermutationResult):
    """What a permutation test found, and the two means.

    Attributes
    ----------
    means : array-like, shape=[2, *space.shape]
        Mean of each group, taken in the tangent space at the common mean, and adjusted to the
        same covariates.
    """

    means: Array = field(repr=False)


def two_sample_test(
    space: Manifold,
    X: Array,
    Y: Array,
    *,
    paired: bool = False,
    covariates: ArrayLike | None = None,
    n_resamples: int = 9999,
    rng: Seed = None,
) -> TwoSampleResult:
    """Test whether two groups of points differ in their means, and where.

    The points are taken to coordinates at their common mean, which no relabelling changes, and
    :func:`~mrep_geomstats.learning.block_test` is run on them. The sites are the factors of a
    product or a power. On m-reps they are the atoms, whose parts are position, width and
    direction. Each part is standardised, so no unit or weight of the metric matters.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    X, Y : array-like, shape=[n_X, *space.shape] and [n_Y, *space.shape]
        The groups. M-reps must have been aligned together, not group by group.
    paired : bool
        Whether the rows of X and Y belong together.
        Optional, default: False.
    covariates : array-like, shape=[n_X + n_Y, q]
        Numbers whose linear effect is allowed for, the rows of X first.
        Optional, default: None.
    n_resamples : int
        Number of permutations.
        Optional, default: 9999.
    rng : numpy.random.Generator or int
        Source of randomness, or its seed.
        Optional, default: None.

    Returns
    -------
    result : TwoSampleResult
        With `statistic`, `pvalue`, `local_pvalues`, `part_pvalues` and `means`.

    Examples
    --------
    >>> from geomstats.geometry.spd_matrices import SPDMatrices
    >>> points = SPDMatrices(2).random_point(10)
    >>> two_sample_test(SPDMatrices(2), points, points, rng=0).pvalue
    1.0
    """
    X, Y = check_points(space, X)[0], check_points(space, Y)[0]
    chart, layout, blocks = site_blocks(space, gs.concatenate([X, Y]))
    result = block_test(
        blocks[: len(X)],
        blocks[len(X) :],
        parts=layout.parts,
        paired=paired,
        covariates=covariates,
        n_resamples=n_resamples,
        rng=rng,
    )
    offsets = np.array([-len(Y), len(X)]) / len(blocks)
    means = chart.inverse_transform(np.outer(offsets, layout.coordinates(result.difference)))
    return TwoSampleResult(**vars(result), means=means)
