"""At which look, and with which verdict, a path stops."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from _freeboundary.decisions.survival import Survival
from _freeboundary.filters.filter import Filter
from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import REACH, Drifts
from freeboundary.problems.filtering import posterior_at
from freeboundary.problems.standard import StandardTest


def stops_under_drifts(looks: Floats, boundaries: Floats, laws: Drifts, tol: float) -> Floats:
    """The chances with shape (drifts, 2, looks)."""
    stops = np.zeros((laws.drifts.size, 2, looks.size))
    reachable = laws.confine(looks[:1], np.array([[-math.inf], [math.inf]]), 0)[:, 0]
    for k, lower, upper, survival in _arrivals(looks, laws.confine(looks, boundaries, 0), reachable, tol):
        stops[:, :, k] = survival.under_drifts(laws.drifts, lower, upper)[::2].T
    return stops


def stops_under_prior(looks: Floats, boundaries: Floats, test: StandardTest, tol: float) -> Floats:
    """The same for each of `PriorParts`.

    Wrong verdicts happen near the boundaries. Right ones reach as far as the prior's tails, so they are
    found as what is left.
    """
    filters = {test.belief: 1.0, test.decision: test.start_weight}
    running = np.concatenate([_parts(law) for law in filters])
    stops = np.zeros((running.size, 2, looks.size))
    # Paths beyond every finite boundary's slope matter only as what is left.
    slopes = (boundaries / looks)[np.isfinite(boundaries)]
    cone = Drifts(np.append(slopes, 0))
    reachable = cone.confine(looks[:1], np.array([[-math.inf], [math.inf]]), 0)[:, 0]
    for k, lower, upper, survival in _arrivals(looks, cone.confine(looks, boundaries, 0), reachable, tol):
        edge = REACH * math.sqrt(looks[k])
        below, between, above = (
            np.concatenate(
                [np.divide(survival.under_prior(law, *ends), total) for law, total in filters.items()]
            )
            for ends in ((-edge, lower), (lower, upper), (upper, edge))
        )
        if boundaries[0, k] == -math.inf:
            between[::2] = (running - above)[::2]
        if boundaries[1, k] == math.inf:
            between[1::2] = (running - below)[1::2]
        if math.isinf(boundaries[0, k]) and boundaries[0, k] == boundaries[1, k]:
            below, between, above = running * (lower > 0), 0 * running, running * (lower < 0)
        stopped = running - between
        stops[::2, :, k] = np.transpose([stopped - above, above])[::2]
        stops[1::2, :, k] = np.transpose([below, stopped - below])[1::2]
        running = between
    return np.maximum(stops, 0)


def _parts(law: Filter) -> Floats:
    log_odds = float(posterior_at(law, 0, 0).log_odds)
    return np.array([expit(-log_odds), expit(log_odds)])


def _arrivals(
    looks: Floats, boundaries: Floats, reachable: Floats, tol: float
) -> Iterator[tuple[int, float, float, Survival]]:
    survival = Survival(looks[0], reachable[0], reachable[1], max(min(tol / looks.size, 1e-8), 1e-12))
    for k, (lower, upper) in enumerate(boundaries.T.tolist()):
        yield k, lower, upper, survival
        if k + 1 == looks.size or not survival.advance(lower, upper, looks[k + 1]):
            return
