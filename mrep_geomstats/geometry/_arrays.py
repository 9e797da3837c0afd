"""Arrays, whose type depends on the backend that the user has chosen."""

from typing import Any, TypeAlias

import geomstats.backend as gs
import numpy as np

Array: TypeAlias = Any


def as_array(value: Array) -> Array:
    """Turn numbers, lists and NumPy's arrays into the backend's. Anything else is passed on."""
    if gs.is_array(value) or not isinstance(value, float | int | list | tuple | np.ndarray):
        return value
    return gs.array(np.array(value, dtype=float) if isinstance(value, np.ndarray) else value)
