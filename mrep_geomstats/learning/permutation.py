"""Permutation tests on blocks of plain numbers, global and local."""

import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

Seed = np.random.Generator | int | None
Parts = Mapping[str, slice | NDArray]

MAX_RESAMPLES = 10**7
_BATCH = 512
_TIE = 1e-7  # statistics are of order 1, and those closer than this count as equal


@dataclass(frozen=True, eq=False)
class PermutationResult:
    """What a permutation test found.

    Attributes
    ----------
    statistic : float
        Share of the standardised variance that the predictor explains, from 0 to 1.
    pvalue : float
        Of the hypothesis that there is no effect anywhere. It combines `statistic`, which
        sees a diffuse effect, with the largest local statistic, and allows for using both.
    local_pvalues : array-like, shape=[n_sites]
        The least of each site's `part_pvalues`.
    part_pvalues : dict of array-like, each of shape [n_sites]
        By part, with the family-wise error controlled over all sites and parts together.
    difference : array-like, shape=[n_sites, k]
        The second group's mean less the first's, or the slope, adjusted for the covariates.
    n_resamples : int
        Number of permutations drawn. No p-value is below ``1 / (n_resamples + 1)``.
    """

    statistic: float
    pvalue: float
    local_pvalues: NDArray = field(repr=False)
    part_pvalues: dict[str, NDArray] = field(repr=False)
    difference: NDArray = field(repr=False)
    n_resamples: int


def _finite(values: ArrayLike, what: str) -> NDArray:
    try:
        array = np.asarray(values, dtype=float)
    except ValueError as error:
        raise ValueError(
            f"The {what} must be numbers ({error}). Code categories as columns of 0 and 1."
        ) from error
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0, 0]
        raise ValueError(f"In row {row} of the {what}: a value is NaN or infinite.")
    return array


def _as_blocks(values: ArrayLike) -> NDArray:
    array = _finite(values, "data")
    if array.ndim not in (1, 2, 3) or not array.size:
        raise ValueError(f"Expected data of shape [n, n_sites, k], got {array.shape}.")
    return array.reshape(*array.shape, *[1] * (3 - array.ndim))


def as_columns(values: ArrayLike | None, n_rows: int, what: str = "covariates") -> NDArray:
    """Return finite numbers as a matrix [n_rows, q]. None has no columns."""
    array = np.empty((n_rows, 0)) if values is None else _finite(values, what)
    if array.ndim not in (1, 2) or len(array) != n_rows:
        raise ValueError(f"Expected {what} with {n_rows} rows, got shape {array.shape}.")
    return array[:, None] if array.ndim == 1 else array


def nuisance_basis(covariates: NDArray, intercept: bool = True) -> NDArray:
    """Return orthonormal columns that span the covariates, whatever their units."""
    columns = covariates
    if intercept:
        varies = np.ptp(covariates, axis=0) > 1e-12 * np.abs(covariates).max(axis=0)
        columns = np.c_[np.ones(len(columns)), (columns - columns.mean(axis=0))[:, varies]]
    norms = np.linalg.norm(columns, axis=0)
    left, values, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], full_matrices=False)
    return left[:, values > 1e-9]


def residuals(rows: NDArray, nuisance: NDArray) -> NDArray:
    """Remove from values [n, ...] what orthonormal columns [n, q] explain."""
    return rows - np.tensordot(nuisance, np.tensordot(nuisance.T, rows, 1), 1)


def own_part(predictor: NDArray, nuisance: NDArray) -> NDArray:
    """Return what the covariates leave of a predictor, or refuse if that is nothing."""
    own = residuals(predictor, nuisance)
    if np.linalg.norm(own) <= 1e-9 * np.linalg.norm(predictor):
        raise ValueError(
            "The effect cannot be estimated: the group or predictor is constant, or the "
            "covariates determine it."
        )
    return own


class _Statistics:
    r"""The local statistics of any labelling, from one matrix product.

    The residuals of each part of each site are replaced by an orthonormal basis Q of their
    span, which no labelling changes. For a predictor g of unit norm, :math:`R^2 = |Q^T g|^2` is
    then a monotone function of Hotelling's :math:`T^2`. A block with more columns than half the
    degrees of freedom keeps that many principal components.
    """

    def __init__(self, blocks: NDArray, parts: Parts, nuisance: NDArray) -> None:
        self.nuisance, self.freedom = nuisance, len(blocks) - nuisance.shape[1]
        self.bases, ranks = [], []
        for columns in parts.values():
            part = blocks[:, :, columns]
            by_site = residuals(part, nuisance).swapaxes(0, 1)
            left, values, _ = np.linalg.svd(by_site, full_matrices=False)
            kept = values > 1e-10 * np.linalg.norm(part, axis=(0, 2))[:, None]
            kept[:, self.freedom // 2 :] = False
            self.bases.append(np.ascontiguousarray((left * kept[:, None]).transpose(2, 1, 0)))
            ranks.append(kept.sum(axis=1))
        self.ranks = np.concatenate(ranks)

    def __call__(self, predictors: NDArray) -> tuple[NDArray, NDArray]:
        """Return the share explained [m], and normal scores [m, n_parts * n_sites]."""
        own = residuals(predictors.T, self.nuisance).T
        own /= np.maximum(np.linalg.norm(own, axis=1, keepdims=True), 1e-9)
        shares = np.hstack([sum((own @ axis) ** 2 for axis in basis) for basis in self.bases])
        # Bartlett's chi-square and its cube root put blocks of any rank on one scale.
        k = np.maximum(self.ranks, 1)
        chi2 = (
            -max(self.freedom - 1, 1) * (1 - k / (2 * self.freedom)) * np.log1p(-0.999999 * shares)
        )
        scores = (np.cbrt(chi2 / k) - 1 + 2 / (9 * k)) * np.sqrt(4.5 * k)
        return shares.sum(axis=1) / max(self.ranks.sum(), 1), np.where(self.ranks, scores, -1e3)


def _resamples(predictor: NDArray, flip: bool, n_resamples: int, rng: Seed) -> Iterator[NDArray]:
    """Yield batches of the predictor with its entries shuffled, or their signs flipped."""
    rng = np.random.default_rng(rng)
    for start in range(0, n_resamples, _BATCH):
        rows = np.tile(predictor, (min(_BATCH, n_resamples - start), 1))
        yield rows * rng.choice([-1.0, 1.0], rows.shape) if flip else rng.permuted(rows, axis=1)


def _combined_pvalue(statistics: NDArray) -> float:
    """Rank the first column of statistics [2, m] by its lesser p-value, then by its greater."""
    counts = [len(row) - np.searchsorted(np.sort(row), row - _TIE) for row in statistics]
    least, most = np.sort(counts, axis=0)
    return float(np.mean((least < least[0]) | ((least == least[0]) & (most <= most[0]))))


def _test(
    blocks: NDArray,
    predictor: NDArray,
    nuisance: NDArray,
    flip: bool,
    parts: Parts | None,
    n_resamples: int,
    rng: Seed,
) -> PermutationResult:
    """Test one column of a linear model, with Westfall and Young's step-down for the blocks."""
    if not isinstance(n_resamples, numbers.Integral) or not 1 <= n_resamples <= MAX_RESAMPLES:
        raise ValueError(f"n_resamples must be from 1 to {MAX_RESAMPLES:,}, got {n_resamples!r}.")
    if len(blocks) - nuisance.shape[1] < 2:
        raise ValueError(f"{len(blocks)} cases or pairs are too few for this test.")
    parts, own = parts or {"all": slice(None)}, own_part(predictor, nuisance)
    statistics = _Statistics(blocks, parts, nuisance)
    unit = own / np.linalg.norm(own)
    share, (observed,) = statistics(unit[None])

    order, counts = np.argsort(observed), np.ones(len(observed))
    overall = [np.array([share, [observed.max()]])]
    for predictors in _resamples(unit, flip, n_resamples, rng):
        shares, scores = statistics(predictors)
        maxima = np.maximum.accumulate(scores[:, order], axis=1)
        counts += np.sum(maxima >= observed[order] - _TIE, axis=0)
        overall.append(np.array([shares, maxima[:, -1]]))
    pvalues = np.empty(len(order))
    pvalues[order] = np.maximum.accumulate(counts[::-1])[::-1] / (n_resamples + 1)
    by_part = pvalues.reshape(len(parts), -1)
    return PermutationResult(
        statistic=float(share[0]),
        pvalue=_combined_pvalue(np.hstack(overall) * [[len(blocks)], [1]]),
        local_pvalues=by_part.min(axis=0),
        part_pvalues=dict(zip(parts, by_part, strict=True)),
        difference=np.tensordot(own, blocks, 1) / (own @ own),
        n_resamples=int(n_resamples),
    )


def association_test(
    X: ArrayLike,
    predictor: ArrayLike,
    *,
    parts: Parts | None = None,
    covariates: ArrayLike | None = None,
    n_resamples: int = 9999,
    rng: Seed = None,
) -> PermutationResult:
    """Test whether measurements change with a predictor, anywhere and site by site.

    What the covariates leave of the predictor is permuted, and they are taken out of it again
    (Smith's scheme). Without covariates the test is exact.

    Parameters
    ----------
    X : array-like, shape=[n, n_sites, k], [n, n_sites] or [n]
        Measurements. Each part of each site may have its own unit.
    predictor : array-like, shape=[n]
        Such as age, or 0 and 1 for two groups.
    parts : mapping of str to slice or mask
        Which of the k columns are tested together. By default all of them.
        Optional, default: None.
    covariates : array-like, shape=[n, q] or [n]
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
        Its `difference` is the slope.
    """
    blocks = _as_blocks(X)
    values = as_columns(predictor, len(blocks), "predictor")
    if values.shape[1] != 1:
        raise ValueError(f"Expected one predictor, got {values.shape[1]}.")
    nuisance = nuisance_basis(as_columns(covariates, len(blocks)))
    return _test(blocks, values[:, 0], nuisance, False, parts, n_resamples, rng)


def block_test(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    parts: Parts | None = None,
    paired: bool = False,
    covariates: ArrayLike | None = None,
    n_resamples: int = 9999,
    rng: Seed = None,
) -> PermutationResult:
    """Test whether two groups of measurements differ, anywhere and site by site.

    Parameters
    ----------
    X, Y : array-like, shape=[n_X, n_sites, k] and [n_Y, n_sites, k]
        Measurements. The last one or two axes may be left out.
    paired : bool
        Whether the rows of X and Y belong together. Only the two of a pair are then exchanged.
        Optional, default: False.
    covariates : array-like, shape=[n_X + n_Y, q]
        Numbers whose linear effect is allowed for, the rows of X first. What is the same within
        every pair drops out of a paired test.
        Optional, default: None.
    parts : mapping of str to slice or mask
        Which of the k columns are tested together. By default all of them.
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
        Its `difference` is Y less X.

    Examples
    --------
    >>> block_test([1, 2, 3], [3, 1, 2], rng=0).pvalue
    1.0
    """
    first, second = _as_blocks(X), _as_blocks(Y)
    if first.shape[1:] != second.shape[1:] or (paired and len(first) != len(second)):
        raise ValueError(f"The groups do not match: shapes {first.shape} and {second.shape}.")
    n, columns = len(first), as_columns(covariates, len(first) + len(second))
    if paired:
        nuisance = nuisance_basis(columns[n:] - columns[:n], intercept=False)
        # Standardising would blow up differences that are only rounding.
        changes, spread = second - first, np.ptp(first, axis=0)
        changes *= np.abs(changes).max(axis=0) > 1e-8 * spread
        return _test(changes, np.ones(n), nuisance, True, parts, n_resamples, rng)
    blocks, group = np.concatenate([first, second]), np.repeat([0.0, 1.0], [n, len(second)])
    return _test(blocks, group, nuisance_basis(columns), False, parts, n_resamples, rng)
