"""The two sources of boundaries: a `Rule`, and the solution of a sequential test."""

import copy
import dataclasses

import numpy as np
from numpy.typing import NDArray

from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.features import Features, find_features
from freeboundary.decisions.diffusion.watcher import Watcher
from freeboundary.decisions.procedure import CONTINUE, VERDICTS, Flags, procedure_of
from freeboundary.decisions.rule import Rule
from freeboundary.numerics.breaks import named_points
from freeboundary.problems.sequential import SequentialTest
from freeboundary.solutions.sequential import SequentialSolution


@procedure_of.register(Rule)
class RuleWatcher(Watcher):
    def __init__(self, rule: Rule) -> None:
        self.rule, self.test, self.tol = rule, None, 1e-6
        self.horizon, self.origin, self.noise = rule.horizon, 0.0, rule.noise
        self.looks = None if rule.looks is None else np.array(rule.looks)
        lower, upper = rule.at(np.zeros(1))[:, 0].tolist()
        self.open_with(CONTINUE if lower < 0 < upper else VERDICTS[upper <= 0], None)
        nearest = min(-lower, upper) / rule.noise
        self.scale = nearest**2 if nearest < 1e100 else min(rule.horizon, 1.0)

    def boundaries(self, t: Floats) -> Floats:
        return self.rule.at(t)

    def features(self, until: float, tol: float) -> Features:
        rule = self.rule
        functions = [side for side in (rule.lower, rule.upper) if callable(side)]
        if not functions:
            return Features()
        suspects = np.concatenate([rule.breaks, *(named_points(side, 0, until) for side in functions)])
        return find_features(lambda t: rule.given(t) / rule.noise, suspects, self.scale, until, tol)

    def with_undecided(self, verdict: str) -> "RuleWatcher | None":
        if not self.rule.leaves_gap:
            return None
        other = copy.copy(self)
        other.rule = dataclasses.replace(self.rule, undecided=verdict)
        return other

    def late_verdict(self, t: float, x: float) -> bool:
        return bool(x >= self.rule.at(np.array([self.horizon]))[1, 0])


@procedure_of.register(SequentialSolution)
class OptimalWatcher(Watcher):
    test: SequentialTest

    def __init__(self, solution: SequentialSolution) -> None:
        test = solution.problem
        self.solution, self.test, self.tol = solution, test, min(solution.tol or 1, 1e-4) / 4
        self.horizon, self.origin, self.noise = test.horizon, test.threshold, test.noise
        self.looks = None if test.looks is None else np.array(test.looks)
        self.open_with(solution.first_move, solution.risk)
        self.scale = min(test.time_scale, 4 * solution.risk / test.cost)

    def boundaries(self, t: Floats) -> Floats:
        return np.array(self.solution.boundaries(t, "x"))

    def h1_holds(self, drifts: Floats) -> Flags:
        return drifts > self.origin if self.test.at_threshold == "H0" else drifts >= self.origin

    def loss_weights(self, drifts: Floats) -> Floats | float:
        return np.abs(drifts - self.origin) if self.test.loss == "linear" else 1.0

    def late_verdict(self, t: float, x: float) -> bool:
        return bool(x >= self.test.on_scale(np.array([t]), np.zeros((2, 1)), "x")[1, 0])

    def doubtful(self, t: Floats, x: Floats) -> NDArray[np.intp]:
        """Optimal boundaries are smooth, so chords with a wide margin for their bend clear most data."""
        stride = 64
        if t.size < 16 * stride:
            return np.arange(t.size)
        knots = np.append(t[:-1:stride], t[-1])
        both, middles = self.boundaries(knots), self.boundaries((knots[1:] + knots[:-1]) / 2)
        margin = 4 * np.abs(middles - (both[:, 1:] + both[:, :-1]) / 2) + 1e-2 * (middles[1] - middles[0])
        margin = np.append(margin.repeat(stride, axis=1), margin[:, -1:], axis=1)[:, : t.size]
        lower, upper = (np.interp(t, knots, side) for side in both)
        return np.flatnonzero((x <= lower + margin[0]) | (x >= upper - margin[1]))
