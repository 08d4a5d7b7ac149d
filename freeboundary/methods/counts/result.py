"""What both recursions hand back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from _freeboundary.recursions.counts import Counts
from freeboundary.arrays import Floats
from freeboundary.methods.results import ErrorEstimate, Work
from freeboundary.problems.poisson import PoissonTest

# Beyond this a clock cannot tell the times of two events apart well enough.
LATEST = 1e13

Kernel = TypeVar("Kernel", bound=Counts)


class Staircase(NamedTuple):
    """Boundaries that hold from each time until the next. At the last time, every count has a verdict."""

    times: Floats
    lower: Floats
    upper: Floats

    def at(self, t: Floats) -> Floats:
        index = np.searchsorted(self.times, t, side="right") - 1
        return np.array([self.lower[index], self.upper[index]])

    def open_ended(self) -> "Staircase":
        """Without the verdicts at the last time."""
        return Staircase(self.times[:-1], self.lower[:-1], self.upper[:-1])

    def accepts_h0_from(self, counts: Floats) -> Floats:
        """When each count accepts H0 if no event comes; at the latest, the last time."""
        return self.times[np.searchsorted(self.lower[:-1], counts)]


class CountResult(ABC):
    """`steps` is the rule until no test can still be running."""

    risk: float
    steps: Staircase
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
        """Each step of a test rounds the saving, which is at most the loss of accepting H1."""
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


def too_many(events: float) -> str:
    return (
        f"this test follows about {events:.2g} events, too many to count one by one; shorten horizon, "
        "raise cost or use a SequentialTest with noise=sqrt(threshold), which so many events approach"
    )
