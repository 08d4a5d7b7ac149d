"""At late times both methods return the same two-point law, so their agreement there shows nothing.

Instead, each is compared with a solve that starts from a horizon many waits later, and never uses that law.
"""

from collections.abc import Sequence

import numpy as np

from freeboundary.methods.integral.ending import forgetting_time
from freeboundary.methods.integral.extent import choose_extent, extent_between
from freeboundary.methods.integral.march import march_adaptively
from freeboundary.methods.integral.panel import Resolution
from freeboundary.methods.integral.refinement import LOOSEST
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.standard import StandardTest
from freeboundary.solutions.sequential import SequentialSolution
from freeboundary.solutions.times import covered_times

JUST_AFTER, SPACING = 1.01, 10.0
"""The checks begin just after the handover, where the law's error is largest, and go on by this ratio."""
LEAST_SHARE = 1e-7
"""A solve over less than this share of t would measure the rounding of t."""


def handover_gap(solutions: Sequence[SequentialSolution], tol: float) -> float:
    """The largest distance in log-odds from boundaries that are solved afresh, to about `tol`."""
    problem = solutions[0].problem
    if problem.one_sided:
        return 0.0
    test, resolution = problem.standard, Resolution.meeting(min(tol, LOOSEST))
    t, last = JUST_AFTER * choose_extent(test, resolution.tol).handover.time, covered_times(problem)[-1]
    gaps = [0.0]
    while t <= last:
        given = np.array([solution.result.offsets(np.array([t]))[:, 0] for solution in solutions])
        horizon = min(t + _many_waits(test, t, float(np.ptp(given))), test.horizon)
        if horizon - t > LEAST_SHARE * t:
            curves = march_adaptively(test, extent_between(test, t, horizon), resolution).curves
            gaps.append(float(np.abs(given - curves.panel(-1).offsets[:, 0]).max()))
        t *= SPACING
    return max(gaps)


def _many_waits(test: StandardTest, t: float, width: float) -> float:
    slope = float(posterior_at(test.decision, t, signal_at(test.decision, t, test.kink)).slope)
    return forgetting_time(width) / slope**2
