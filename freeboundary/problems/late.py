"""The two-point test with no horizon, which every test comes to resemble at late times."""

import math

import numpy as np

from freeboundary._ext import wald
from freeboundary.arrays import Floats
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.scales import log_distances
from freeboundary.problems.standard import StandardTest


def late_offsets(test: StandardTest, t: Floats) -> Floats:
    """The boundaries less the kink, shape (2, n), of the two-point test that has the posterior at the kink."""
    finite = np.isfinite(t)
    times = t[finite]
    x = signal_at(test.decision, times, test.kink)
    decision = posterior_at(test.decision, times, x)
    slope, distances = np.empty(t.size), np.zeros((2, t.size))
    slope[~finite], slope[finite] = test.nearest[1] - test.nearest[0], decision.slope
    with np.errstate(divide="ignore"):  # A region that closes has an infinite cost in these units.
        if test.reweighted:
            distances[:, ~finite] = np.log(np.abs(test.nearest))[:, None]
            distances[:, finite] = log_distances(posterior_at(test.belief, times, x), decision)
        lower, upper = math.log(2 * test.cost) - 2 * np.log(slope) - distances
    return wald.offsets(lower - math.log(test.false_positive_loss), upper - math.log(test.false_negative_loss))
