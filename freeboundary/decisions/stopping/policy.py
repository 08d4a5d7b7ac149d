"""What the forward equation and the simulation need to know of a rule and of the process that it watches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats, Indices
from freeboundary.methods.finite_difference.stopping.ends import End
from freeboundary.problems.stopping import StoppingProblem

NEVER = "never"
JUST = 1e-10
"""This share of a time before or after a date is on that side of it."""


class Policy(NamedTuple):
    problem: StoppingProblem
    """It gives the process, its start, its jumps and the horizon."""
    waits: Callable[[Floats], Floats]
    """Times -> the waiting intervals, shape (times, intervals, 2). Rows rise, and are padded with NaN."""
    outcome: Callable[[Floats, Floats], Indices]
    """The times and states of stops -> the verdicts' indices."""
    ties: Callable[[float], Floats]
    """A time -> the states at which the verdict changes inside the stopping set."""
    verdicts: int
    """How many there are. With no horizon the last is NEVER."""
    dates: tuple[float, ...]
    pace: float
    ends: tuple[End | None, End | None]
    """None where the domain has no finite end."""

    @property
    def start(self) -> float:
        return sum(self.problem.starts) / 2

    def waits_at(self, t: float) -> Floats:
        intervals = self.waits(np.array([t], float))[0]
        return np.asarray(intervals[~np.isnan(intervals[:, 0])])


def holder(intervals: Floats, x: Floats) -> Indices:
    """The index of the open interval that holds each state, or -1."""
    index = np.full(x.shape, -1)
    for i, (lower, upper) in enumerate(intervals.tolist()):
        index[(lower < x) & (x < upper)] = i
    return index


def gaps_between(stops: Floats, low: float, high: float) -> Floats:
    """What rows of stopping intervals leave from `low` to `high`, as `Policy.waits` has it."""
    ends = np.empty((len(stops), stops.shape[1] + 2))
    ends[:, 0], ends[:, 1], ends[:, 2:] = low, high, stops.clip(low, high)
    pairs = np.sort(ends).reshape(len(stops), -1, 2)
    pairs[~(pairs[..., 0] < pairs[..., 1])] = np.nan
    return np.sort(pairs, axis=1)
