"""The two ends of a mesh: a cut through the domain, or the domain's own end, which may be out of reach."""

import math
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats


class End(NamedTuple):
    x: float
    inside: float
    """The nearest state at which the coefficients other than the payoff may be evaluated."""
    solved: float
    """The end of the solved range."""
    cut: bool = False
    open: bool = False
    """Whether the process cannot leave here."""
    power: float = 1.0
    """The value behaves like this power of the distance to the end."""
    layer: float = math.inf
    """The width of the boundary layer that drift makes there."""


def own_end(end: float, solved: float, x: Floats, variance: Floats, inward: Floats) -> End:
    """Feller's test, from states that start very near to `end`, with the variance and inward drift there.

    To reach the end, the process must get there in a finite time and not be repelled too strongly.
    """
    gaps = np.abs(x - end)
    pair = [0, min(gaps.searchsorted(100 * gaps[0]), x.size - 1)]
    speed = variance[pair] / gaps[pair] ** 2 + np.maximum(-inward[pair], 0) / gaps[pair]
    repulsion = 2 * inward[0] * gaps[0] / variance[0]
    if not (speed[0] > 1.2 * speed[1] and repulsion < 1 - 1e-6):
        return End(x[0], x[0], solved, open=True)
    layer = abs(variance[0] / inward[0])
    return End(end, x[0], solved, power=1 - repulsion, layer=layer if layer > 1e3 * gaps[0] else math.inf)
