"""The Bayes risk, from the value at the march's last step."""

import math
from collections.abc import Sequence

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.sequential.level import Level
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.losses import stopping_loss
from freeboundary.problems.standard import StandardTest

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


def risks_at_zero(test: StandardTest, levels: Sequence[Level], reach: Floats) -> Floats:
    """Each level's risk, where the march ends at t = 0 with its boundaries `reach` from the kink."""
    side, distance = int(test.start > test.kink), abs(test.start - test.kink)
    if distance >= reach[side]:
        return np.full(len(levels), test.start_weight * float(stopping_loss(test, test.start)))
    return np.concatenate([test.start_weight * _value(level, side, np.array([distance])) for level in levels])


def risks_after_wait(
    test: StandardTest, levels: Sequence[Level], reach: Floats, t: float
) -> tuple[Floats, float]:
    """Each level's risk, where the march ends at t > 0, and a bound on what that costs in accuracy.

    The risk is the better of deciding at once and of waiting until t. That overpays only on paths that
    should have stopped sooner, by at most cost·t each.
    """
    edges = signal_at(test.decision, t, test.kink + np.array([-reach[0], 0, reach[1]]))
    x, weights = _quadrature(edges, math.sqrt(t))
    posterior = posterior_at(test.decision, t, x)
    weights *= np.exp(posterior.log_total - x * x / (2 * t)) / math.sqrt(2 * math.pi * t)
    sides = [(edges[0] < x) & (x < edges[1]), (edges[1] < x) & (x < edges[2])]
    values = np.tile(stopping_loss(test, posterior.log_odds), (len(levels), 1))
    for row, level in zip(values, levels, strict=True):
        for side, inside in enumerate(sides):
            row[inside] = _value(level, side, np.abs(posterior.log_odds[inside] - test.kink))
    informed = values @ weights
    at_once = test.start_weight * float(stopping_loss(test, test.start))
    stopped = 1 - weights[sides[0] | sides[1]].sum() / test.start_weight
    risks = np.minimum(at_once, informed + test.cost * t)
    return risks, min(test.cost * t * min(1, abs(stopped)), abs(at_once - informed[-1]))


def _value(level: Level, side: int, distance: Floats) -> Floats:
    """The level's value; a coarse mesh may end short of the extrapolated boundary."""
    value, beyond = level.last_value(side, distance), distance > level.last[0, side, -1]
    if np.count_nonzero(beyond):
        value[beyond] = stopping_loss(level.test, level.test.kink + (2 * side - 1) * distance[beyond])
    return value


def _quadrature(edges: Floats, sd: float) -> tuple[Floats, Floats]:
    """Gauss panels for the signal at a small time: a normal core, and tails that follow the prior's."""
    low, high = min(edges[0], 0) - 9 * sd, max(edges[2], 0) + 9 * sd
    tails = 9 * sd * 1.3 ** np.arange(math.log(max(-low, high) / (9 * sd), 1.3))
    cuts = np.concatenate([sd * np.arange(-8, 9), tails, -tails, edges, [low, high]])
    cuts = np.unique(np.clip(cuts, low, high))
    half = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()
