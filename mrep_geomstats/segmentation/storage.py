"""What a segmenter knows, as plain arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.entries import nested, prefixed
from mrep_geomstats.segmentation.appearance import Appearance
from mrep_geomstats.segmentation.case import Knowledge
from mrep_geomstats.segmentation.network import STRIDE, initial_weights
from mrep_geomstats.segmentation.posterior import Posterior
from mrep_geomstats.segmentation.prior import ShapePrior
from mrep_geomstats.segmentation.window import N_VOXELS, Window
from mrep_geomstats.surface import as_lattice

#: Changes with whatever gives stored weights another meaning: the layers, or how views are made.
VERSION = 1


def group(name: str, arrays: dict[str, NDArray]) -> dict[str, Any]:
    """Take out the entries ``name/key``. Scalars become Python's."""
    return {key: v if v.ndim else v.item() for key, v in nested(f"{name}/", arrays).items()}


def to_arrays(known: Knowledge) -> dict[str, Any]:
    """List the arrays, by name."""
    posterior = known.posterior
    prior, window = posterior.prior, posterior.window
    groups = {
        "prior": {key: getattr(prior, key) for key in ("lattice", "mean", "modes", "mean_radii")},
        "window": {"near": window.near, "affine": window.affine},
        "appearance": vars(known.appearance),
        **{f"network{index}": weights for index, weights in enumerate(posterior.networks)},
    }
    arrays = {"version": VERSION, "usual_agreement": known.usual_agreement}
    for name, entries in groups.items():
        arrays |= prefixed(f"{name}/", entries)
    return arrays


def from_arrays(arrays: dict[str, NDArray]) -> Knowledge:
    """Undo :func:`to_arrays`, or say what is wrong with the arrays."""
    if arrays["version"] != VERSION:
        raise ValueError(f"it has version {arrays['version']}, and this release reads {VERSION}")
    if not all(np.isfinite(value).all() for value in arrays.values() if value.dtype.kind == "f"):
        raise ValueError("it holds numbers that are not finite")
    window, appearance = (
        Window(**group("window", arrays)),
        Appearance(**group("appearance", arrays)),
    )
    shape = window.shape
    if (
        window.near.size > 4 * N_VOXELS
        or any(np.mod(shape, STRIDE))
        or appearance.atlas.shape != shape
    ):
        raise ValueError("its window has a wrong size")
    names = sorted({key.partition("/")[0] for key in arrays if key.startswith("network")})
    networks = [group(name, arrays) for name in names]
    blank = initial_weights(shape, np.random.default_rng(0))
    layouts = [{key: np.shape(w) for key, w in weights.items()} for weights in (blank, *networks)]
    if not networks or any(layout != layouts[0] for layout in layouts):
        raise ValueError("its networks lack weights")
    entries = group("prior", arrays)
    prior = ShapePrior(as_lattice(tuple(entries.pop("lattice"))), **entries)
    return Knowledge(
        Posterior(prior, window, networks), appearance, float(arrays["usual_agreement"])
    )
