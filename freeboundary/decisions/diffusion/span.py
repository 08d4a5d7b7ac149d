"""The stretch of time in which a rule stops, and first panels for it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import Laws

# What one panel may span: in log t, in ∫dt/width², and in the log of the width.
AGE, CLOCK, NARROWING = 0.9, 0.6, 0.7
OCTAVES = 2 ** (np.arange(-16, 13) / 2)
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
    """Panel edges, and whether the boundaries close abruptly on the last panel, which lasts just a `blink`."""
    t = corridor.scale * OCTAVES
    horizon = corridor.horizon
    while True:
        if t[-1] > horizon / 2:
            closing = 1 - 0.5 ** np.arange(1, 1 - math.log2(blink))
            t = np.concatenate([t[t < horizon / 2], horizon * closing, [horizon]])
        both = laws.confine(t, corridor.at(t), corridor.scale)
        width = np.maximum(both[1] - both[0], 1e-100 * math.sqrt(corridor.scale))
        lengths = t[1:] - t[:-1]
        clock, growth = lengths / (width[1:] * width[:-1]), np.log(width[1:] / width[:-1])
        first = _first_exit(t, both, laws, tol)
        last = first + _last_survivor(clock[first:], growth[first:], tol)
        if first < 0 and t[0] > corridor.scale / LONGEST:
            t = np.append(t[0] / FURTHER[::-1], t)
        elif first < 0:
            raise ValueError("the boundaries start on X = 0, so the rule stops at once; move them off it")
        elif last == clock.size:
            if t[-1] > corridor.scale * LONGEST and math.isinf(horizon):
                raise ValueError("at some drift this rule may run for ever; give it a finite horizon")
            t = np.append(t, t[-1] * FURTHER)
            continue
        elif clock[last] > 4 * CLOCK and lengths[last] > blink * t[last]:
            t = np.insert(t[: last + 2], last + 1, np.linspace(t[last], t[last + 1], 17)[1:-1])
        else:
            break
        horizon = horizon if t[-1] <= horizon / 2 else math.inf  # The times near it are in place.
    abrupt = bool(clock[last] > 4 * CLOCK)
    kept = slice(first, last + (not abrupt))
    # A jump gets its panels later, once it has been located.
    need = np.log1p(lengths[kept] / t[kept]) / AGE + np.minimum(np.abs(growth[kept]), 0.5) / NARROWING
    need = np.concatenate([[0], np.maximum(need, clock[kept] / CLOCK).cumsum()])
    panels = max(math.ceil(need[-1]), 1)
    edges = np.interp(np.arange(panels + 1) * (need[-1] / panels), need, t[first : kept.stop + 1])
    return np.concatenate([[0], edges, t[last + 1 : last + 1 + abrupt]]), abrupt


def _first_exit(t: Floats, both: Floats, laws: Laws, tol: float) -> int:
    """The last of these times before which almost no path has left, or -1."""
    leaving = laws.log_density(t, both).max(axis=(0, 1)) > math.log(tol) - 4
    leaving |= np.minimum(-both[0], both[1]) <= 2 * laws.speed * t
    leaving[-2] = True
    return int(leaving.argmax()) - 1


def _last_survivor(clock: Floats, growth: Floats, tol: float) -> int:
    """The first interval by whose end almost every path has left, whatever the drift; or their number.

    Survivors die out at the rate π²/2 in the clock, less half the rate at which the width grows.
    """
    decay = (math.pi**2 / 2 * np.minimum(clock, 1e3) - np.maximum(growth, 0) / 2).cumsum()
    gone = decay - np.minimum.accumulate(np.minimum(decay, 0)) > 4 - math.log(tol)
    return int(gone.argmax()) if gone.any() else clock.size
