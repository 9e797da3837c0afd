"""Comparing a backend's arrays with references that are written in NumPy."""

import geomstats.backend as gs
import numpy as np


def _sent(value):
    return gs.array(value.copy()) if isinstance(value, np.ndarray) else value


def _received(value):
    if callable(value) and not isinstance(value, tuple):
        return lambda *given, **named: _received(
            value(*map(_sent, given), **{key: _sent(each) for key, each in named.items()})
        )
    return np.asarray(value)[()] if gs.is_array(value) else value


class on_numpy:
    """A metric that computes in the active backend, but takes and returns NumPy's arrays."""

    def __init__(self, metric):
        self.metric = metric

    def __getattr__(self, name):
        value = getattr(self.metric, name)
        return value if name.startswith("_") else _received(value)
