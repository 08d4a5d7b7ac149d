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
    """Falling times between two restarts, and the steps between them."""

    t: Floats
    dt: Floats


def stretches(layout: Layout, grading: float, steps: int, split: int) -> list[Stretch]:
    """About `steps` steps, each split into `split`, from the horizon back to 0."""
    survey = layout.survey
    if layout.singular:  # The value then moves like the root of the time that is left.
        grading = min(2 * grading, 6)
    result = []
    for late, early in itertools.pairwise([survey.horizon, *layout.restarts[::-1], 0]):
        top, bottom = late * (1 - CLEARANCE * (late < survey.horizon)), early * (1 + CLEARANCE)
        share = math.log1p((late - early) / (early + survey.pace)) / math.log1p(survey.horizon / survey.pace)
        count = max(round(steps * share), min(steps, 6)) * split
        if survey.pace < survey.horizon / 4:
            t, dt, _ = Clock(bottom, top, survey.pace, grading).steps(count)
            t = np.append(top, t)
        else:
            gone = (np.arange(count + 1) / count) ** grading
            t, dt = bottom + (top - bottom) * (1 - gone), (top - bottom) * (gone[1:] - gone[:-1])
        # The first steps can be shorter than the rounding of t, and coefficients may be singular at the end.
        if t[1] >= top:
            t = np.minimum(t, top * (1 - 2e-16))
        t[0] = top
        result.append(Stretch(t, dt))
    return result


def settling(survey: Survey, share: float) -> Stretch:
    """Implicit steps that grow vast, to find a stationary value. The times only count them."""
    if survey.growth:  # A long step under a negative discount could leap past an infinite value.
        dt = np.full(500 * min(1 + survey.effort, 5), 0.25 / survey.growth)
    else:
        dt = survey.pace * np.minimum(16.0 ** np.arange(-1, 27), 1e15 * 30**survey.effort)
    return Stretch(np.arange(dt.size, -1.0, -1), share * dt)
