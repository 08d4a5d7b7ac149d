"""Backward recursion for a test whose data are seen only at given times."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit

from freeboundary._ext.looks import Look, Wait
from freeboundary.arrays import Floats
from freeboundary.methods.results import ConvergenceError, ErrorEstimate, SequentialResult, Work
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.looks import locate
from freeboundary.problems.standard import StandardTest

# Each level: the accuracy of the interpolation, and the standard deviations that one Gauss rule spans.
LEVELS = ((1e-6, 8.0), (1e-8, 7.0), (1e-10, 5.5), (1e-12, 4.5), (1e-13, 3.5))
# What two levels cannot see, since they share it: rounding and the filter's own error.
SHARED_ERROR = 1e-10
# Under heavy tails the boundaries at t = 0 are limits, taken at this fraction of the first look.
ALMOST_ZERO = 1e-12


@dataclass(frozen=True)
class Recursion:
    """Works back from the last look, at finer and finer resolutions until two agree."""

    tightest_tol: ClassVar[float] = 1e-9

    def run(self, problem: StandardTest, tol: float) -> SequentialResult:
        levels = [level for level in LEVELS[:-2] if level[0] <= tol / 10] + list(LEVELS[-2:])
        coarse = Rounds.solve(problem, *levels[0])
        for grids, level in enumerate(levels[1:], start=2):
            fine = Rounds.solve(problem, *level)
            error = fine.distance(coarse)
            if max(error) <= tol:
                work = Work(n_time=len(fine.looks) - 1, grids=grids, steps=grids * (len(fine.looks) - 1))
                return SequentialResult(fine.risk, fine.offsets, fine.gain, lambda: error, work)  # noqa: B023
            coarse = fine
        raise ConvergenceError(f"the looks were solved to {max(error):.1e}, not {tol:g}; loosen tol to that")


@dataclass(frozen=True)
class Rounds:
    """The optimal look at t = 0 and at each of the test's looks."""

    test: StandardTest
    looks: tuple[Look, ...]

    @classmethod
    def solve(cls, test: StandardTest, accuracy: float, stride: float) -> "Rounds":
        assert test.looks
        looks = [
            Look(test.horizon, float(signal_at(test.decision, test.horizon, test.kink)), accuracy, stride)
        ]
        looks.extend(Wait(test, t, looks[-1]).look(True) for t in reversed(test.looks[:-1]))
        start = ALMOST_ZERO * min(test.looks[0], test.time_scale) if test.heavy_tails else 0.0
        looks.append(Wait(test, start, looks[-1]).look(False))
        return cls(test, tuple(reversed(looks)))

    @cached_property
    def times(self) -> Floats:
        return np.array([0.0] + [look.t for look in self.looks[1:]])

    @cached_property
    def at_looks(self) -> Floats:
        return np.array([(look.lower_offset, look.upper_offset) for look in self.looks]).T

    @cached_property
    def risk(self) -> float:
        waiting = Wait(self.test, 0.0, self.looks[1]).values(np.zeros(1))[0]
        return float(self.test.start_weight * min(waiting, self._stopping(np.array(self.test.start))))

    def distance(self, other: "Rounds") -> ErrorEstimate:
        value = abs(self.risk - other.risk) / max(self.risk, 1e-300)
        boundary = np.abs(self.at_looks - other.at_looks)[:, 1:].max()
        return ErrorEstimate(value + SHARED_ERROR, float(boundary) + SHARED_ERROR)

    def offsets(self, t: Floats) -> Floats:
        index, at_look = locate(self.times, t)
        return np.where(at_look, self.at_looks[:, index], [[-math.inf], [math.inf]])

    def gain(self, t: Floats, log_odds: Floats, derivative: int) -> Floats:
        """Negative between looks, where one might prefer to stop and cannot."""
        lower, upper = self.test.kink + self.offsets(t)
        waiting = (lower < log_odds) & (log_odds < upper) | np.isinf(lower)
        gain = np.zeros(t.shape)
        for time in np.unique(t[waiting]):
            chosen = waiting & (t == time)
            state = np.clip(log_odds[chosen], -600, 600)
            gain[chosen] = self._stopping(state, derivative) - self._waiting(time, state, derivative)
        return gain

    def _stopping(self, log_odds: Floats, derivative: int = 0) -> Floats:
        fp, fn = self.test.false_positive_loss, self.test.false_negative_loss
        if derivative == 0:
            return np.minimum(fn * expit(log_odds), fp * expit(-log_odds))
        return np.where(log_odds < self.test.kink, fn, -fp) * (derivative == 1)

    def _waiting(self, t: float, log_odds: Floats, derivative: int) -> Floats:
        """The value of waiting for the next look, or its derivative in π by central differences."""
        index, at_look = locate(self.times, np.array(t))
        later = self.looks[int(index + at_look)]
        t = self.looks[index].t if at_look else t
        wait = Wait(self.test, t, later)
        x = signal_at(self.test.decision, t, log_odds)
        if derivative == 0:
            return wait.values(x)
        spread = posterior_at(self.test.decision, t, x).slope * math.sqrt(later.t - t)
        step = 2e-3 * np.minimum(spread, 1)
        below, above = (wait.values(signal_at(self.test.decision, t, log_odds + h)) for h in (-step, step))
        scale = np.maximum(expit(log_odds) * expit(-log_odds), 1e-150)
        slope = (above - below) / (2 * step)
        if derivative == 1:
            return np.asarray(slope / scale)
        bend = (above - 2 * wait.values(x) + below) / step**2
        return np.asarray((bend + slope * np.tanh(log_odds / 2)) / scale**2)
