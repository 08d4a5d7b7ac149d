"""A compiled filter on arrays of any shape, in standard units."""

import numpy as np
from numpy.typing import ArrayLike

from _freeboundary.filters.filter import Filter
from _freeboundary.filters.records import Posterior
from freeboundary.arrays import Floats


def posterior_at(law: Filter, t: ArrayLike, x: ArrayLike) -> Posterior:
    shape, times, points = _flatten(t, x)
    return law.sides(times, points, shape)


def signal_at(law: Filter, t: ArrayLike, log_odds: ArrayLike) -> Floats:
    """The x that gives these log-odds; infinite where they are."""
    shape, times, levels = _flatten(t, log_odds)
    x, finite = levels.copy(), np.isfinite(levels)
    x[finite] = law.signal(times[finite], levels[finite])
    return x.reshape(shape)


def _flatten(t: ArrayLike, values: ArrayLike) -> tuple[tuple[int, ...], Floats, Floats]:
    shape = np.broadcast(t, values).shape
    both = np.empty((2, *shape))
    both[0], both[1] = t, values
    return shape, both[0].ravel(), both[1].ravel()
