"""The time steps of one grid."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.clock import Clock
from freeboundary.methods.finite_difference.stopping.layout import Layout
from freeboundary.methods.finite_difference.stopping.survey import Survey

CLEARANCE = 1e-10
"""How far, relatively, a stretch keeps from a jump in time, so that it sees only its own side."""


class Stretch(NamedTuple):
    """The steps `dt` from the time `top` back to the next restart, and the times `t` at which they end."""

    top: float
    t: Floats
    dt: Floats

    @property
    def times(self) -> Floats:
        return np.append(self.top, self.t)


def stretches(layout: Layout, grading: float, steps: int, split: int) -> list[Stretch]:
    """About `steps` steps, each split into `split`, from the horizon back to 0."""
    survey = layout.survey
    if layout.singular:  # The value then moves like the root of the time that is left.
        grading = min(2 * grading, 6)
    scale = survey.pace if survey.pace < survey.horizon / 4 else 1e6 * survey.horizon
    result = []
    for late, early in itertools.pairwise([survey.horizon, *layout.restarts[::-1], 0]):
        top = late * (1 - CLEARANCE * (late < survey.horizon))
        clock = Clock(early * (1 + CLEARANCE), top, scale, grading)
        share = clock.span / math.log1p(survey.horizon / scale)
        t, dt, _ = clock.steps(max(round(steps * share), min(steps, 6)) * split)
        # The first steps can be shorter than the rounding of t, and coefficients may be singular at the end.
        result.append(Stretch(top, np.minimum(t, top * (1 - 2e-16)), dt))
    return result


def settling(survey: Survey, share: float) -> Stretch:
    """Implicit steps that grow vast, to find a stationary value. The times only count them."""
    if survey.growth:  # A long step under a negative discount could leap past an infinite value.
        dt = np.full(500 * min(1 + survey.effort, 5), 0.25 / survey.growth)
    else:
        dt = survey.pace * np.minimum(16.0 ** np.arange(-1, 27), 1e15 * 30**survey.effort)
    return Stretch(dt.size, np.arange(dt.size - 1, -1.0, -1), share * dt)
