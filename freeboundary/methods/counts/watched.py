"""A count that is watched continuously.

Waiting may pay until very late, but no test lasts that long. So the boundaries are found for the first
stretch of time at once, and for later ones when they are asked for.
"""

import bisect
import math

import numpy as np
from scipy.special import gammaincinv, ndtri

from _freeboundary.recursions.counts import Counts, Watch
from freeboundary.arrays import Floats
from freeboundary.methods.counts.result import LATEST, CountResult, Staircase, too_many
from freeboundary.methods.results import Work
from freeboundary.problems.poisson import PoissonTest

# The events times the counts that wait at once, in about half a minute of work.
MOST_WORK = 2e9


class Watched(CountResult):
    def __init__(self, test: PoissonTest) -> None:
        super().__init__(test)
        total = test.false_positive_loss + test.false_negative_loss
        z = ndtri(test.false_positive_loss / total)
        # About the square root of the clock at which waiting stops paying for good.
        self.patience = total * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * test.threshold / test.cost
        self.last = min(test.horizon, self._closing_time(total))
        self.steps, watch = self._solve_from(0.0)
        self.risk, self.truncation = self._risk(watch.saving(0)), watch.truncation
        self.work = Work(n_space=int((self.steps.upper - self.steps.lower).max()), grids=1, steps=watch.steps)

    def steps_from(self, t: float) -> Staircase:
        """The boundaries for a stretch of time that holds t."""
        return self.steps if t < self.steps.times[-1] else self._solve_from(t)[0]

    def boundaries(self, t: Floats) -> Floats:
        both, closed = np.empty((2, t.size)), t >= self.last
        kernel = self._kernel(Counts)
        both[:, closed] = np.add([kernel.indifferent(self._clock(time)) for time in t[closed]], [[0], [1]])
        pending = ~closed
        while pending.any():
            steps = self.steps_from(t[pending].min())
            covered = pending & (t < steps.times[-1])
            both[:, covered] = steps.at(t[covered])
            pending &= ~covered
        return both

    def saving(self, t: Floats, counts: Floats) -> Floats:
        saving, watch = np.empty(t.size), None
        for i in np.argsort(-t):
            if watch is None or watch.x > self._clock(self._reach(t[i])):
                watch = self._watch(t[i], self._reach(t[i]))
            watch.back_to(self._clock(t[i]))
            saving[i] = watch.saving(int(counts[i]))
        return saving

    def _rounding(self, duration: float) -> float:
        steps = 200 + 3 * self.test.threshold * duration
        return (2e-16 + self.truncation) * math.sqrt(steps * (1 + self._clock(duration)))

    def _closing_time(self, total: float) -> float:
        """When an event at the kink stops gaining more than waiting for it costs."""
        test, share = self.test, self.test.false_negative_loss / total
        if self.patience**2 > 1e12:
            return math.inf

        def closed(count: int) -> bool:
            shape = test.prior.shape + count
            clock = max(float(gammaincinv(shape, share)), 1e-300)
            density = (shape - 1) * math.log(clock) - clock - math.lgamma(shape)
            return density < math.log(0.99 * test.cost / (test.threshold * total))

        count = bisect.bisect(range(int(4 * self.patience**2) + 1000), False, key=closed)
        return max(float(gammaincinv(test.prior.shape + count, share)) / test.threshold - test.prior.rate, 0)

    def _reach(self, t: float) -> float:
        """The time by which a test that is running at t has stopped, but for a chance below 1e-20."""
        clock = math.hypot(self._clock(t), 2.5 * self.patience) + 60
        return max(t, min(clock / self.test.threshold - self.test.prior.rate, self.last))

    def _watch(self, start: float, end: float) -> Watch:
        low, high = self._clock(start), self._clock(end)
        middle = math.sqrt((low + high) / 2)
        if (high - low) * (50 + min(10 * middle, 2 * self.patience / middle)) > MOST_WORK or high > LATEST:
            raise ValueError(too_many(high))
        watch = self._kernel(Watch)
        watch.begin(low, high)
        return watch

    def _solve_from(self, start: float) -> tuple[Staircase, Watch]:
        end = self._reach(start)
        watch = self._watch(start, self._reach(end))
        watch.back_to(self._clock(start))
        h0_from, h1_until = watch.accepts_h0_from(), watch.accepts_h1_until()
        clocks = np.unique(np.concatenate([[watch.x], h0_from, h1_until]))
        clocks = clocks[(clocks >= watch.x) & (clocks < self._clock(end))]
        final = watch.indifferent(self._clock(end))
        times = np.minimum(start + (clocks - watch.x) / self.test.threshold, end)
        lower = watch.low - 1.0 + np.searchsorted(h0_from, clocks, side="right")
        upper = watch.low + 0.0 + np.searchsorted(h1_until, clocks, side="right")
        return Staircase(np.append(times, end), np.append(lower, final), np.append(upper, final + 1)), watch
