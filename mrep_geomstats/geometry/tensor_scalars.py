"""The numbers by which a diffusion tensor is described."""

import math

import geomstats.backend as gs

from mrep_geomstats.geometry import _symmetric as sym
from mrep_geomstats.geometry._arrays import Array, as_array
from mrep_geomstats.geometry._symmetric import Entries


def finite_or_zero(tensors: Array) -> Array:
    """Replace each matrix that has a NaN or infinite entry by zero."""
    finite = gs.abs(tensors) < math.inf
    if gs.all(finite):
        return tensors
    return gs.where(gs.all(finite, axis=(-2, -1))[..., None, None], tensors, 0.0)


def _extremes(a: Entries) -> tuple[Array, Array]:
    """Return the least and the greatest eigenvalue."""
    lone, upper, lower = sym.eigenvalues(a)
    return gs.minimum(lone, lower), gs.maximum(lone, upper)


def is_positive_definite(tensors: Array, rtol: float = 1e-15) -> Array:
    """Tell which symmetric matrices are finite and positive definite.

    Parameters
    ----------
    tensors : array-like, shape=[..., 3, 3]
        Symmetric matrices.
    rtol : float
        An eigenvalue that is at most this fraction of the greatest counts as zero.
        Optional, default: 1e-15.

    Returns
    -------
    is_positive_definite : array-like, shape=[...]
        The answer for each.
    """

    def test(a: Entries) -> Array:
        least, greatest = _extremes(a)
        return least > rtol * greatest

    return sym.blockwise(test, finite_or_zero(as_array(tensors)))


def mean_diffusivity(tensors: Array) -> Array:
    r"""Compute MD, :math:`(\lambda_1 + \lambda_2 + \lambda_3) / 3`.

    Parameters
    ----------
    tensors : array-like, shape=[..., 3, 3]
        Tensors.

    Returns
    -------
    md : array-like, shape=[...]
        In the tensors' unit.
    """
    return sym.blockwise(sym.trace, tensors) / 3


def axial_diffusivity(tensors: Array) -> Array:
    r"""Compute AD, the greatest eigenvalue :math:`\lambda_1`.

    Parameters
    ----------
    tensors : array-like, shape=[..., 3, 3]
        Tensors.

    Returns
    -------
    ad : array-like, shape=[...]
        In the tensors' unit.
    """
    return sym.blockwise(lambda a: _extremes(a)[1], tensors)


def radial_diffusivity(tensors: Array) -> Array:
    r"""Compute RD, :math:`(\lambda_2 + \lambda_3) / 2`.

    Parameters
    ----------
    tensors : array-like, shape=[..., 3, 3]
        Tensors.

    Returns
    -------
    rd : array-like, shape=[...]
        In the tensors' unit.
    """
    return sym.blockwise(lambda a: (sym.trace(a) - _extremes(a)[1]) / 2, tensors)


def fractional_anisotropy(tensors: Array) -> Array:
    r"""Compute FA, :math:`\sqrt{3/2}\, \|D - MD\, I\| / \|D\|`.

    Parameters
    ----------
    tensors : array-like, shape=[..., 3, 3]
        Tensors.

    Returns
    -------
    fa : array-like, shape=[...]
        Between 0 and 1. It is 0 for a zero tensor.
    """

    def anisotropy(a: Entries) -> Array:
        b = sym.deviator(a)
        return gs.sqrt(1.5 * sym.inner(b, b) / (sym.inner(a, a) + 1e-300))

    return sym.blockwise(anisotropy, tensors)


def geodesic_anisotropy(tensors: Array) -> Array:
    r"""Compute GA, the geodesic distance to the nearest isotropic tensor.

    .. math:: GA^2 = \sum_i (\log \lambda_i - \overline{\log \lambda})^2

    Parameters
    ----------
    tensors : array-like, shape=[..., 3, 3]
        Positive definite tensors.

    Returns
    -------
    ga : array-like, shape=[...]
        Zero or more.
    """

    def anisotropy(a: Entries) -> Array:
        b = sym.deviator(sym.logm(a))
        return gs.sqrt(sym.inner(b, b))

    return sym.blockwise(anisotropy, tensors)
