"""A count that is seen only at looks."""

import math

import numpy as np

from _freeboundary.recursions.counts import CountLook
from freeboundary.arrays import Floats
from freeboundary.methods.counts.result import LATEST, CountResult, Staircase, too_many
from freeboundary.methods.results import Work
from freeboundary.problems.looks import locate
from freeboundary.problems.poisson import PoissonTest

# The events times the root of the number of looks, in about half a minute of work.
MOST_WORK = 1e8


class AtLooks(CountResult):
    def __init__(self, test: PoissonTest, must_wait: bool) -> None:
        super().__init__(test)
        self.must_wait = must_wait
        times = np.array([0.0, *(test.looks or ())])
        work, end = test.threshold * test.horizon * math.sqrt(times.size), self._clock(test.horizon)
        if work > MOST_WORK or end > LATEST:
            raise ValueError(too_many(end))
        self.looks = self._looks(times)
        lower, upper = np.array([(look.lower, look.upper) for look in self.looks], float).T
        if must_wait:
            lower[0], upper[0] = -1, max(upper[0], 1)
        self.steps = Staircase(times, lower, upper)
        self.risk = self._risk(self.looks[1].awaited(0, self._clock(0)))
        self.work = Work(
            n_space=int((upper - lower).max()), n_time=times.size - 1, grids=1, steps=times.size - 1
        )

    def __reduce__(self) -> tuple[type, tuple[PoissonTest, bool]]:
        return AtLooks, (self.test, self.must_wait)

    def _looks(self, times: Floats) -> list[CountLook]:
        looks = [self._kernel(CountLook) for _ in times]
        for look, t, later in reversed(list(zip(looks, times, [*looks[1:], None], strict=True))):
            look.decide(self._clock(t), later)
        return looks

    def boundaries(self, t: Floats) -> Floats:
        index, at_look = locate(self.steps.times, t)
        return np.where(at_look, [self.steps.lower[index], self.steps.upper[index]], [[-1.0], [math.inf]])

    def boundaries_before(self, t: float, used: int) -> Floats:
        """Those of a look held at t, after which all but the first `used` of the test's looks remain."""
        look = self._kernel(CountLook)
        look.decide(self._clock(t), self.looks[used + 1] if used + 1 < len(self.looks) else None)
        return np.array([look.lower, look.upper], float)

    def saving(self, t: Floats, counts: Floats) -> Floats:
        index, at_look = locate(self.steps.times, t)
        lower, upper = self.boundaries(t)
        accept_h0, accept_h1 = self.test.verdict_losses(t, counts)
        saving = np.maximum(accept_h1 - accept_h0, 0)
        for i in np.flatnonzero((lower < counts) & (counts < upper)):
            saving[i] = self.looks[index[i] + at_look[i]].awaited(int(counts[i]), self._clock(t[i]))
        return saving

    def _rounding(self, duration: float) -> float:
        # The negative binomial's logs are differences of terms as large as the clock.
        looks = 1 + np.searchsorted(self.steps.times, duration)
        return 1e-15 * math.sqrt(looks) * (10 + self._clock(duration))
