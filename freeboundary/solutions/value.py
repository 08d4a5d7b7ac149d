"""A test's value and its derivatives in the user's π, from a result in the solvers' terms."""

import numpy as np
from scipy.special import expit, logit

from freeboundary.arrays import Floats
from freeboundary.methods.results import SequentialResult
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.losses import stopping_loss
from freeboundary.problems.scales import decision_state
from freeboundary.problems.standard import StandardTest

# The log-odds that stand for π = 0 and π = 1 where a filter needs finite ones.
CERTAINTY = 40.0


def value_at(test: StandardTest, result: SequentialResult, t: Floats, pi: Floats, derivative: int) -> Floats:
    if not test.reweighted:
        return _decision_value(test, result, t, logit(pi), derivative)
    log_odds = np.nan_to_num(logit(pi), posinf=CERTAINTY, neginf=-CERTAINTY)
    state, weight = decision_state(test, t, log_odds)
    value = _decision_value(test, result, t, state, 0)
    if derivative == 0:
        return np.where((pi > 0) & (pi < 1), weight * value, 0)
    # The value is (A + B)·ṽ(A/(A + B)), where A and B are the posterior means of b⁺ and b⁻.
    slope = _decision_value(test, result, t, state, 1)
    by_part = np.array([value + expit(-state) * slope, value - expit(state) * slope])
    rates = _part_rates(test, t, log_odds)
    if derivative == 1:
        return np.asarray((by_part * rates).sum(axis=0))
    step = 1e-4  # The filters give no third moments, so A″ and B″ are central differences.
    change = _part_rates(test, t, log_odds + step) - _part_rates(test, t, log_odds - step)
    bends = change / (2 * step * expit(log_odds) * expit(-log_odds))
    drift = expit(-state) * rates[0] - expit(state) * rates[1]
    curvature = _decision_value(test, result, t, state, 2)
    return np.asarray(curvature * drift**2 / weight + (by_part * bends).sum(axis=0))


def _decision_value(
    test: StandardTest, result: SequentialResult, t: Floats, log_odds: Floats, derivative: int
) -> Floats:
    if derivative == 1:  # g and the gain both jump in slope at the kink, so both must see the same side.
        margin = 1e-14 * max(1, abs(test.kink))
        log_odds = np.where(np.abs(log_odds - test.kink) < margin, test.kink + margin, log_odds)
    value = stopping_loss(test, log_odds, derivative)
    uncertain = np.isfinite(log_odds)
    if uncertain.any():
        value[uncertain] -= result.gain(t[uncertain], log_odds[uncertain], derivative)
    return value


def _part_rates(test: StandardTest, t: Floats, log_odds: Floats) -> Floats:
    """dA/dπ and dB/dπ, for A = π·m₊ and B = -(1 - π)·m₋."""
    x = signal_at(test.belief, t, log_odds)
    belief, decision = posterior_at(test.belief, t, x), posterior_at(test.decision, t, x)
    upper = (decision.mean_upper - belief.mean_upper) / (expit(-log_odds) * belief.slope)
    lower = (belief.mean_lower - decision.mean_lower) / (expit(log_odds) * belief.slope)
    return np.array([belief.mean_upper * (1 + upper), belief.mean_lower * (1 + lower)])
