"""Richardson's extrapolation from grids that are each finer than the last by one ratio."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from freeboundary.arrays import Floats


def weights(powers: Sequence[float], ratio: float = 2) -> Floats:
    """The weights of len(powers) + 1 grids, coarsest first, that cancel these powers of the step."""
    return _weights(tuple(powers), ratio)


def extrapolate(values: ArrayLike, powers: Sequence[float], ratio: float = 2) -> Floats:
    """The limit of the last len(powers) + 1 entries along the first axis, coarsest first."""
    blend = weights(powers, ratio)
    return np.asarray(np.asarray(values)[-blend.size :].T @ blend).T


@lru_cache
def _weights(powers: tuple[float, ...], ratio: float) -> Floats:
    blend = np.ones(1)
    for power in powers:
        shrinkage = ratio**power
        blend = np.convolve(blend, [-1, shrinkage]) / (shrinkage - 1)
    blend.flags.writeable = False
    return blend
