"""When data are seen and when a verdict is due."""

import math

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks


def schedule(horizon: float, looks: ArrayLike | None) -> tuple[float, tuple[float, ...] | None]:
    """The checked horizon and looks. The last look is the horizon."""
    end = checks.positive("horizon", horizon, infinite=True)
    if looks is None:
        return end, None
    times = np.atleast_1d(checks.floats("looks", looks))
    if times.ndim > 1 or not times.size or (np.diff(times, prepend=0) <= 0).any():
        raise ValueError("looks must be a list of one or more positive times, in increasing order")
    last = float(times[-1])
    if math.isfinite(end) and not math.isclose(end, last, rel_tol=1e-12):
        raise ValueError(f"horizon is {end:g} but the last look is at {last:g}; leave horizon out")
    return last, tuple(times.tolist())
