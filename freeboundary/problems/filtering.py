"""A compiled filter on arrays of any shape, in standard units."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from _freeboundary.filters.filter import Filter
from freeboundary.arrays import Floats


class Posterior(NamedTuple):
    """log F-, log F+, m- and m+."""

    log_lower: Floats
    log_upper: Floats
    mean_lower: Floats
    mean_upper: Floats

    @property
    def log_odds(self) -> Floats:
        return self.log_upper - self.log_lower

    @property
    def log_total(self) -> Floats:
        return np.logaddexp(self.log_lower, self.log_upper)

    @property
    def slope(self) -> Floats:
        """The derivative of the log-odds in x."""
        return self.mean_upper - self.mean_lower

    @property
    def mean(self) -> Floats:
        return np.asarray(expit(self.log_odds) * self.mean_upper + expit(-self.log_odds) * self.mean_lower)


def posterior_at(law: Filter, t: ArrayLike, x: ArrayLike) -> Posterior:
    shape, times, points = _flatten(t, x)
    return Posterior(*law.sides(times, points).T.reshape(4, *shape))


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
