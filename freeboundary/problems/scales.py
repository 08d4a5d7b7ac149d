"""Between the log-odds in which solvers work and the scales that users read.

Under a linear loss the solvers' log-odds belong to the reweighted prior. Since F̃ = F·|m| on each side,
the two differ by log(m₊/|m₋|), which stays accurate at late times, when the logs themselves are huge.
"""

import numpy as np
from scipy.special import expit

from _freeboundary.filters.records import Posterior
from freeboundary.arrays import Floats
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.standard import StandardTest

BELIEF_SCALES = ("pi", "log_odds")
# These need no prior: X itself, X/t, and X in standard deviations from the threshold.
SIGNAL_SCALES = ("x", "estimate", "z")
SCALES = BELIEF_SCALES + SIGNAL_SCALES
# Nearer to the kink than this, a tangent is more accurate than a root.
_NARROW = 1e-6


def on_signal_scale(scale: str, t: Floats, x: Floats, threshold: float, noise: float) -> Floats:
    """The user's X on one of SIGNAL_SCALES. At t = 0 only X = 0 is finite on the other two."""
    if scale == "x":
        return x
    excess = x - threshold * t
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(excess == 0, 0, excess / (t if scale == "estimate" else noise * np.sqrt(t)))
    return threshold + ratio if scale == "estimate" else ratio


def signal_of(test: StandardTest, t: Floats, offsets: Floats) -> Floats:
    """The standard x at these offsets from the kink."""
    narrow = np.abs(offsets) < _NARROW
    x = signal_at(test.decision, t, test.kink + np.where(narrow, 0, offsets))
    if narrow.any():
        times = np.broadcast_to(t, x.shape)
        x[narrow] += offsets[narrow] / posterior_at(test.decision, times[narrow], x[narrow]).slope
    return x


def log_odds_of(test: StandardTest, t: Floats, offsets: Floats) -> Floats:
    """The user's log-odds at these offsets from the kink."""
    if not test.reweighted:
        return test.kink + offsets
    infinite = np.isinf(offsets)
    near = np.where(np.abs(offsets) < _NARROW, offsets, 0)
    anchor = test.kink + np.where(infinite, 0, offsets - near)
    x = signal_at(test.decision, t, anchor)
    belief, decision = posterior_at(test.belief, t, x), posterior_at(test.decision, t, x)
    lower, upper = log_distances(belief, decision)
    return np.where(infinite, offsets, anchor + (lower - upper) + near * belief.slope / decision.slope)


def decision_state(test: StandardTest, t: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """The decision log-odds and F̃/F at the user's log-odds, which must be finite under a linear loss."""
    if not test.reweighted:
        return log_odds, np.ones_like(log_odds)
    x = signal_at(test.belief, t, log_odds)
    lower, upper = log_distances(posterior_at(test.belief, t, x), posterior_at(test.decision, t, x))
    return log_odds + (upper - lower), expit(log_odds) * np.exp(upper) + expit(-log_odds) * np.exp(lower)


def log_distances(belief: Posterior, decision: Posterior) -> tuple[Floats, Floats]:
    """log(F̃/F) on the lower and the upper side: the logs of the mean distances from the threshold."""
    return (
        _log_distance(-belief.mean_lower, decision.log_lower - belief.log_lower),
        _log_distance(belief.mean_upper, decision.log_upper - belief.log_upper),
    )


def _log_distance(mean: Floats, difference: Floats) -> Floats:
    # Where an atom on the threshold outweighs the rest of its side, the mean can underflow.
    return np.where(mean > 1e-200, np.log(np.maximum(mean, 1e-200)), difference)
