"""The stretch of time in which a rule stops, and first panels for it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from _freeboundary.decisions.corridor import even_edges, first_exit, last_survivor
from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import Laws

PROBES = 2 ** (np.arange(-48, 31) / 6)
FURTHER = 2 ** (np.arange(1, 41) / 2)
LONGEST = 1e30
"""A rule that is still running after so many of its own time scales is taken never to stop."""


class Corridor(NamedTuple):
    """Boundaries in standard units, which meet at a finite horizon."""

    at: Callable[[Floats], Floats]
    horizon: float
    scale: float
    """A time by which paths begin to reach a boundary, within a few powers of ten."""


def first_edges(corridor: Corridor, laws: Laws, tol: float, blink: float) -> tuple[Floats, bool]:
    """Panel edges, and whether the last panel, which then lasts just a `blink`, has to close the corridor."""
    t = _within(corridor.scale * PROBES, corridor.horizon, blink)
    while True:
        both = laws.confine(t, corridor.at(t), corridor.scale)
        first = first_exit(t, both, laws.log_density(t, both).max(axis=(0, 1)), laws.speed, tol)
        if first < 0:
            if t[0] < corridor.scale / LONGEST:
                raise ValueError("the boundaries start on X = 0, so the rule stops at once; move them off it")
            t = np.append(t[0] / FURTHER[::-1], t)
            continue
        width = both[1] - both[0]
        last, abrupt = last_survivor(t, width, first, tol)
        if last is None:
            if t[-1] > corridor.scale * LONGEST and math.isinf(corridor.horizon):
                raise ValueError("at some drift this rule may run for ever; give it a finite horizon")
            t = _within(np.append(t, t[-1] * FURTHER), corridor.horizon, blink)
        elif not abrupt:
            return even_edges(t[first : last + 2], width[first : last + 2]), False
        elif t[last + 1] - t[last] <= blink * t[last]:
            return np.append(even_edges(t[first : last + 1], width[first : last + 1]), t[last + 1]), True
        else:
            t = np.insert(t, last + 1, np.linspace(t[last], t[last + 1], 17)[1:-1])


def _within(t: Floats, horizon: float, blink: float) -> Floats:
    """If these times reach the last half of the horizon, cover that with times that crowd towards its end."""
    if t[-1] < horizon / 2:
        return t
    closing = horizon * np.append(1 - 0.5 ** np.arange(1, 1 - math.log2(blink)), 1)
    return np.append(t[t < horizon / 2], closing)
