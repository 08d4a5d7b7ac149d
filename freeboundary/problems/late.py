"""The two-point test with no horizon, which every test comes to resemble at late times."""

import math

import numpy as np
from scipy.special import expit

from _freeboundary.filters import wald
from freeboundary.arrays import Floats
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.scales import log_distances
from freeboundary.problems.standard import StandardTest


def late_offsets(test: StandardTest, t: Floats) -> Floats:
    """The boundaries less the kink, shape (2, n), of the two-point test with the posterior at the kink."""
    lower, upper = _log_costs(test, t)
    lower, upper = lower - math.log(test.false_positive_loss), upper - math.log(test.false_negative_loss)
    return wald.offsets(lower, upper)


def late_gain(test: StandardTest, t: Floats, log_odds: Floats, derivative: int) -> Floats:
    """That test's g - v, or a derivative of it in the decision probability."""
    lower, upper = test.kink + late_offsets(test, t)
    waiting = (lower < log_odds) & (log_odds < upper)
    inside = (log_odds - np.where(log_odds <= test.kink, lower, upper))[waiting]
    h0, h1 = expit(-log_odds[waiting]), expit(log_odds[waiting])
    h0_cost, h1_cost = np.exp(_log_costs(test, t[waiting]))
    up, down = np.expm1(inside), np.expm1(-inside)
    gain = np.zeros(t.size)
    gain[waiting] = (
        h0_cost * h0 * (up - inside) + h1_cost * h1 * (down + inside),
        h0_cost * (up / h1 - up + inside) + h1_cost * (down + inside - down / h0),
        (h0_cost / h1 + h1_cost / h0) / (h0 * h1),
    )[derivative]
    return gain


def _log_costs(test: StandardTest, t: Floats) -> tuple[Floats, Floats]:
    """log(2·cost/(m₊ - m₋)²) if H0 holds and if H1 does; they differ under a linear loss."""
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
    return lower, upper
