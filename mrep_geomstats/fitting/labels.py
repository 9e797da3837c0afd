"""Picking one object out of a label map."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Label = int | str | Sequence[int] | None


def parse_label(label: Label) -> tuple[int, ...] | None:
    """Read a label given as ``17``, ``[1, 2]`` or ``"1+2"``.

    Parameters
    ----------
    label : int, sequence of int, str or None
        One value, or several whose union is meant.

    Returns
    -------
    values : tuple of int or None
        The values, in ascending order.
    """
    if label is None:
        return None
    parts = label.split("+") if isinstance(label, str) else [str(v) for v in np.ravel(label)]
    matches = [re.fullmatch(r"\s*(-?[1-9]\d{0,17})([.,]0*)?\s*", part) for part in parts]
    if not parts or not all(matches):
        raise ValueError(
            f"A label is a whole number other than 0, or a union such as 1+2; got {label!r}"
        )
    return tuple(sorted({int(match[1]) for match in matches if match}))


def label_name(label: Label) -> str:
    """Spell a label in its one standard way, such as ``"1+2"``. None has an empty name."""
    return "+".join(map(str, parse_label(label) or ()))


def _listing(values: NDArray) -> str:
    distinct = np.unique(values[values != 0])
    more = f" and {len(distinct) - 60} more" if len(distinct) > 60 else ""
    return ", ".join(f"{value:.10g}" for value in distinct[:60]) + more


def _is_grey(values: NDArray) -> bool:
    """Tell an image from a label map, in which most voxels equal their neighbours."""
    step = max(1, round((values.size / 20_000) ** 0.5))
    lines = values[:, ::step, ::step]
    inner = (lines[1:] != 0) & (lines[:-1] != 0)
    here, ahead = lines[1:][inner], lines[:-1][inner]
    return len(np.unique(here)) > 16 and np.mean(here != ahead) > 0.5


def select(values: NDArray, label: Label = None) -> NDArray:
    """Mark the voxels that hold a label.

    Parameters
    ----------
    values : array-like, shape=[i, j, k]
        The label map. Further axes of length 1 are dropped, and NaN counts as 0.
    label : int, sequence of int, str or None
        The object's value, or several. None asks for the only value besides 0.

    Returns
    -------
    mask : array-like of bool, shape=[i, j, k]
        The object's voxels.

    Raises
    ------
    ValueError
        If the array is no label map, lacks a label, or holds several and none was named.
    """
    wanted, values = parse_label(label), np.asarray(values)
    if values.ndim < 3 or values.size != np.prod(values.shape[:3]) or not values.size:
        raise ValueError(f"a label map has three dimensions, but its shape is {values.shape}")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"a label map holds whole numbers, but its type is {values.dtype}")
    values = values.reshape(values.shape[:3])
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, 0)
    if _is_grey(values):
        raise ValueError("it is a grey-level image, not a label map")
    if values.dtype.kind == "f":  # a scale factor in the file leaves rounding errors
        whole = np.rint(values)
        if np.abs(values - whole).max() < 1e-3 and whole.any():
            values = whole
        elif values.any() and np.ptp(values[values != 0]) > 0:
            raise ValueError("it holds grey levels or probabilities, not labels: threshold it")

    if wanted is None or not values.any():
        mask = values != 0
        found = values[mask]
        if found.size and found.min() != found.max():
            union = "+".join(f"{value:.10g}" for value in np.unique(found)[:2])
            raise ValueError(
                f"it holds the labels {_listing(found)}: choose one, or a union, as in --label "
                f"{union}"
            )
        return mask
    mask = np.zeros_like(values, dtype=bool)
    for value in wanted:
        part = values == value
        if not part.any():
            raise ValueError(f"label {value} is missing; it holds {_listing(values)}")
        mask |= part
    return mask
