"""Backward recursions for a Poisson rate. They follow each count exactly, so they have no grid."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from scipy.special import gammaincinv, ndtri

from freeboundary._ext.counts import Counts, Round, Sweep
from freeboundary.arrays import Floats
from freeboundary.methods.results import ConvergenceError, ErrorEstimate, Work
from freeboundary.problems.looks import locate
from freeboundary.problems.poisson import PoissonTest

# About half a minute of work: watched, the events times the counts that wait at once; with looks, the events
# times the root of the number of looks.
MOST_WORK, MOST_WORK_AT_LOOKS = 2e9, 1e8
# Beyond this a clock cannot tell the times of two events apart well enough.
LATEST = 1e13

Kernel = TypeVar("Kernel", bound=Counts)


@dataclass(frozen=True)
class CountRecursion:
    """Exact but for rounding, so `tol` changes nothing except when it raises."""

    tightest_tol: ClassVar[float] = 1e-9

    def run(self, problem: PoissonTest, tol: float) -> "CountResult":
        result = AtLooks(problem) if problem.looks else Watched(problem)
        if (error := result.estimate().value) > tol:
            raise ConvergenceError(
                f"rounding leaves the risk good to {error:.1e}, not {tol:g}; loosen tol to that"
            )
        return result


class Steps(NamedTuple):
    """Boundaries that hold from each time until the next. At the last time, every count has a verdict."""

    times: Floats
    lower: Floats
    upper: Floats

    def at(self, t: Floats) -> Floats:
        index = np.searchsorted(self.times, t, side="right") - 1
        return np.array([self.lower[index], self.upper[index]])

    def open_ended(self) -> "Steps":
        """Without the verdicts at the last time."""
        return Steps(self.times[:-1], self.lower[:-1], self.upper[:-1])

    def accepts_h0_from(self, counts: Floats) -> Floats:
        """When each count accepts H0 if no event comes; at the latest, the last time."""
        return self.times[np.searchsorted(self.lower[:-1], counts)]


class CountResult(ABC):
    """`steps` is the rule until no test can still be running."""

    risk: float
    steps: Steps
    work: Work

    def __init__(self, test: PoissonTest) -> None:
        self.test = test

    @abstractmethod
    def boundaries(self, t: Floats) -> Floats: ...

    @abstractmethod
    def saving(self, t: Floats, counts: Floats) -> Floats:
        """How far the value lies below the loss of accepting H1."""

    @property
    def estimate(self) -> Callable[[], ErrorEstimate]:
        """Each step that a test lives through rounds the saving, which is at most the loss of accepting H1."""
        error = 1e-12
        if self._waits():
            duration = min(self.risk / self.test.cost, self.steps.times[-1])
            error += float(self._rounding(duration) * self.test.verdict_losses(0, 0)[1] / self.risk)
        return lambda: ErrorEstimate(error, 0.0)

    @abstractmethod
    def _rounding(self, duration: float) -> float:
        """The relative error of the saving in a test that lasts so long."""

    def _risk(self, saving: float) -> float:
        accept_h0, accept_h1 = self.test.verdict_losses(0, 0)
        return float(accept_h1 - saving if self._waits() else min(accept_h0, accept_h1))

    def _waits(self) -> bool:
        return bool(self.steps.lower[0] < 0 < self.steps.upper[0])

    def _kernel(self, kind: type[Kernel]) -> Kernel:
        test = self.test
        cost = test.cost / test.threshold
        return kind(test.prior.shape, cost, test.false_positive_loss, test.false_negative_loss)

    def _clock(self, t: float) -> float:
        return self.test.threshold * (self.test.prior.rate + t)


class AtLooks(CountResult):
    def __init__(self, test: PoissonTest) -> None:
        super().__init__(test)
        times = np.array([0.0, *(test.looks or ())])
        work, end = test.threshold * test.horizon * math.sqrt(times.size), self._clock(test.horizon)
        if work > MOST_WORK_AT_LOOKS or end > LATEST:
            raise ValueError(_too_many(end))
        self.rounds = self._rounds(times)
        lower, upper = np.array([(look.lower, look.upper) for look in self.rounds], float).T
        self.steps = Steps(times, lower, upper)
        self.risk = self._risk(self.rounds[1].awaited(0, self._clock(0)))
        self.work = Work(
            n_space=int((upper - lower).max()), n_time=times.size - 1, grids=1, steps=times.size - 1
        )

    def __reduce__(self) -> tuple[type, tuple[PoissonTest]]:
        return AtLooks, (self.test,)

    def _rounds(self, times: Floats) -> list[Round]:
        rounds = [self._kernel(Round) for _ in times]
        for look, t, later in reversed(list(zip(rounds, times, [*rounds[1:], None], strict=True))):
            look.decide(self._clock(t), later)
        return rounds

    def boundaries(self, t: Floats) -> Floats:
        index, at_look = locate(self.steps.times, t)
        return np.where(at_look, [self.steps.lower[index], self.steps.upper[index]], [[-1.0], [math.inf]])

    def saving(self, t: Floats, counts: Floats) -> Floats:
        index, at_look = locate(self.steps.times, t)
        lower, upper = self.boundaries(t)
        accept_h0, accept_h1 = self.test.verdict_losses(t, counts)
        saving = np.maximum(accept_h1 - accept_h0, 0)
        for i in np.flatnonzero((lower < counts) & (counts < upper)):
            saving[i] = self.rounds[index[i] + at_look[i]].awaited(int(counts[i]), self._clock(t[i]))
        return saving

    def _rounding(self, duration: float) -> float:
        # The negative binomial's logs are differences of terms as large as the clock.
        looks = 1 + np.searchsorted(self.steps.times, duration)
        return 1e-15 * math.sqrt(looks) * (10 + self._clock(duration))


class Watched(CountResult):
    def __init__(self, test: PoissonTest) -> None:
        super().__init__(test)
        total = test.false_positive_loss + test.false_negative_loss
        z = ndtri(test.false_positive_loss / total)
        # About the square root of the clock at which waiting stops paying for good.
        self.patience = total * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * test.threshold / test.cost
        self.last = min(test.horizon, self._closing_time(total))
        self.steps, sweep = self._window(0.0)
        self.risk, self.truncation = self._risk(sweep.saving(0)), sweep.truncation
        self.work = Work(n_space=int((self.steps.upper - self.steps.lower).max()), grids=1, steps=sweep.steps)

    def steps_from(self, t: float) -> Steps:
        """The boundaries for a stretch of time that holds t."""
        return self.steps if t < self.steps.times[-1] else self._window(t)[0]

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
        saving, sweep = np.empty(t.size), None
        for i in np.argsort(-t):
            if sweep is None or sweep.x > self._clock(self._reach(t[i])):
                sweep = self._sweep(t[i], self._reach(t[i]))
            sweep.back_to(self._clock(t[i]))
            saving[i] = sweep.saving(int(counts[i]))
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

    def _sweep(self, start: float, end: float) -> Sweep:
        low, high = self._clock(start), self._clock(end)
        middle = math.sqrt((low + high) / 2)
        if (high - low) * (50 + min(10 * middle, 2 * self.patience / middle)) > MOST_WORK or high > LATEST:
            raise ValueError(_too_many(high))
        sweep = self._kernel(Sweep)
        sweep.begin(low, high)
        return sweep

    def _window(self, start: float) -> tuple[Steps, Sweep]:
        end = self._reach(start)
        sweep = self._sweep(start, self._reach(end))
        sweep.back_to(self._clock(start))
        h0_from, h1_until = sweep.changes()
        clocks = np.unique(np.concatenate([[sweep.x], h0_from, h1_until]))
        clocks = clocks[(clocks >= sweep.x) & (clocks < self._clock(end))]
        final = sweep.indifferent(self._clock(end))
        times = np.minimum(start + (clocks - sweep.x) / self.test.threshold, end)
        lower = sweep.low - 1.0 + np.searchsorted(h0_from, clocks, side="right")
        upper = sweep.low + 0.0 + np.searchsorted(h1_until, clocks, side="right")
        return Steps(np.append(times, end), np.append(lower, final), np.append(upper, final + 1)), sweep


def _too_many(events: float) -> str:
    return (
        f"this test follows about {events:.2g} events, too many to count one by one; shorten horizon, "
        "raise cost or use a SequentialTest with noise=sqrt(threshold), which so many events approach"
    )
