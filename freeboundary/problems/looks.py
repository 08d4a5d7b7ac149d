"""Matching times to a schedule of looks."""

import numpy as np
from numpy.typing import NDArray

from freeboundary.arrays import Floats

ROUNDING = 1e-12
"""Times whose ratio is this close to 1 are the same time: 3 * 0.1 is the look at 0.3."""


def locate(looks: Floats, t: Floats) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The first look that is not before each t, or else the last look; and whether t is that look."""
    after = np.minimum(np.searchsorted(looks, t), looks.size - 1)
    before = np.maximum(after - 1, 0)
    index = np.where(t - looks[before] <= np.minimum(ROUNDING * t, looks[after] - t), before, after)
    return index, np.abs(looks[index] - t) <= ROUNDING * t
