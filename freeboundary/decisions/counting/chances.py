"""When a rule on counts stops.

Given n events by time t, their times are uniform whatever the rate. So one pass finds the chance of not
having stopped at each (t, n), and the law of the count then weighs it for any rate or prior.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from _freeboundary.recursions.counts import thin
from freeboundary.arrays import Floats
from freeboundary.decisions.law import StoppingLaw
from freeboundary.decisions.panels import gauss, subdivide
from freeboundary.methods.counts.result import Staircase
from freeboundary.problems.poisson import PoissonTest

Chances = Callable[[Floats, Floats], Floats]
"""(times, counts), of one shape -> the chance of each count, with a first axis for the law."""

NODES = 6
# Once no count has survived with more than this chance, the rest of the rule is never used.
NEGLIGIBLE = 1e-18


def at_rates(rates: Floats) -> Chances:
    def chances(t: Floats, n: Floats) -> Floats:
        mean = np.multiply.outer(rates, t)
        return np.asarray(np.exp(xlogy(n, mean) - mean - gammaln(n + 1)))

    return chances


def over_prior(test: PoissonTest) -> Chances:
    """Two laws: the prior's parts on H0 and on H1."""
    shape, rate = test.prior.shape, test.prior.rate

    def chances(t: Floats, n: Floats) -> Floats:
        chance = np.exp(xlogy(n, t / (rate + t)) - shape * np.log1p(t / rate) - betaln(shape, n + 1)) / (
            shape + n
        )
        accept_h0, accept_h1 = test.verdict_losses(t, n)
        return np.asarray(
            chance * [accept_h1 / test.false_positive_loss, accept_h0 / test.false_negative_loss]
        )

    return chances


def law_at_looks(steps: Staircase, chances: Chances) -> StoppingLaw:
    """Counts above the upper boundary have no bound, so H1 gets the mass that is left."""
    running = chances(np.zeros(1), np.zeros(1))[:, 0]
    atoms = np.zeros((running.size, 2, steps.times.size))
    for k, low, _, survived in _march(steps, steps.upper[1:]):
        counts = low + np.arange(survived.size, dtype=float)
        masses = survived * chances(np.full(counts.size, steps.times[k]), counts)
        atoms[:, 0, k] = masses[:, counts <= steps.lower[k]].sum(axis=1)
        atoms[:, 1, k] = np.maximum(running - masses.sum(axis=1), 0)
        running = masses[:, counts > steps.lower[k]].sum(axis=1)
    return StoppingLaw.of_atoms(steps.times, atoms)


def law_watched(steps: Staircase, chances: Chances, fastest: float) -> StoppingLaw:
    """H0 is accepted when the lower boundary moves, and H1 at an event. `fastest` bounds the rate."""
    steps = _subdivided(steps, fastest)
    parts, weights = gauss(NODES)
    t = steps.times[:-1, None] + np.diff(steps.times)[:, None] * parts
    tops, ended = [], []
    for k, low, before, survived in _march(steps, steps.upper[:-1]):
        top = int(steps.upper[k - 1]) - 1
        tops.append(
            [thin(before, low, kept, top, top)[0] for kept in (steps.times[k - 1] / t[k - 1]).tolist()]
        )
        ended += [(k, low + i, survived[i]) for i in range(min(int(steps.lower[k]) + 1 - low, survived.size))]
    edges, t = steps.times[: len(tops) + 1], t[: len(tops)]
    arrival = np.broadcast_to(steps.upper[: len(tops), None], t.shape)
    accept_h1 = chances(t, arrival) * (tops * arrival / t * np.diff(edges)[:, None] * weights)
    index, counts, survival = np.reshape(ended, (-1, 3)).T
    instants = steps.times[index.astype(np.intp)]
    accept_h0 = chances(instants, counts) * survival
    spread = np.stack([np.zeros_like(accept_h1), accept_h1], axis=1)
    return StoppingLaw(edges, spread, instants, np.stack([accept_h0, np.zeros_like(accept_h0)], axis=1))


def _march(steps: Staircase, ceilings: Floats) -> Iterator[tuple[int, int, Floats, Floats]]:
    """For each later time: its index, the least count alive, and the chances at the time before and at it."""
    low, before = 0, np.ones(1)
    for k, ceiling in enumerate(ceilings.tolist(), start=1):
        survived = thin(before, low, steps.times[k - 1] / steps.times[k], low, int(ceiling) - 1)
        yield k, low, before, survived
        ended = max(int(steps.lower[k]) + 1 - low, 0)
        low, before = low + ended, survived[ended:]
        if before.max(initial=0) < NEGLIGIBLE:
            return


def _subdivided(steps: Staircase, fastest: float) -> Staircase:
    """The same rule on panels so short that the chance of a count changes little within each."""
    starts = np.append(min(0.3 / fastest, steps.times[1] / 2), steps.times[1:-1])
    ratios = steps.times[1:] / starts
    pieces = np.ceil(np.log(ratios) * (2 + np.sqrt(steps.upper[:-1])) * 1.5).astype(np.intp)
    parent, part = subdivide(pieces)
    times = np.concatenate([[0], starts[parent] * ratios[parent] ** part, steps.times[-1:]])
    return Staircase(times, *steps.at(times))
