"""Error control: solve on grids that double, extrapolate, and stop when the estimate meets `tol`."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.results import ConvergenceError, Work


class Plan(NamedTuple):
    """What the user asked of the method: a grid of (n_space, n_time) or else a tolerance."""

    grid: tuple[int, int] | None
    tol: float | None
    grading: float
    lcp: PSOR


class Level(Protocol):
    """The solution on one grid."""

    @property
    def work(self) -> Work: ...


class Assessment(Protocol):
    """What the finest few levels say together."""

    @property
    def worst_error(self) -> float:
        """The largest estimated error among those that `tol` bounds."""


L = TypeVar("L", bound=Level)
A = TypeVar("A", bound=Assessment)

# Romberg's weights, coarsest level first: they remove the step's powers 2, 4 and then 3, which is the
# trace that the first few cubically graded steps leave.
_WEIGHTS = {
    1: np.array([1.0]),
    2: np.array([-1, 4]) / 3,
    3: np.array([1, -20, 64]) / 45,
    4: np.array([-1, 28, -224, 512]) / 315,
}


def extrapolate(values: Floats, depth: int) -> Floats:
    """The limit from the last `depth` entries along the first axis, whose grids double."""
    return np.asarray(values[-depth:].T @ _WEIGHTS[min(depth, len(values))]).T


def limit_and_error(values: Floats, depth: int) -> tuple[Floats, Floats]:
    """The extrapolated limit of two or more levels, and an estimate of its error.

    The estimate is half the change that the finest level made, which holds if the limit converges at
    order 1.6 or more. Two limits can agree by chance, so the last correction is a floor under it.
    """
    limit, change, correction = (values.T @ _comparisons(len(values), depth)).T
    return limit, np.maximum(np.abs(change), np.abs(correction))


def _weights(count: int, depth: int) -> Floats:
    weights = _WEIGHTS[min(depth, count)]
    return np.pad(weights, (count - weights.size, 0))


@cache
def _comparisons(count: int, depth: int) -> Floats:
    """The weights that give the limit, half its change and its last correction, as columns."""
    limit = _weights(count, depth)
    change = limit - np.append(_weights(count - 1, depth), 0)
    return np.column_stack([limit, change / 2, limit - _weights(count, min(depth, count) - 1)])


def refine(levels: Iterable[L], assess: Callable[[Sequence[L]], A], tol: float) -> tuple[A, Work]:
    """Draw levels until their assessment meets `tol`. `levels` ends at the largest affordable grid."""
    solved: list[L] = []
    best = np.inf
    for level in levels:
        solved.append(level)
        if len(solved) >= 3:
            assessment = assess(solved)
            if assessment.worst_error <= tol:
                return assessment, total_work(solved)
            best = min(best, assessment.worst_error)
    raise ConvergenceError(
        f"finite differences reached an estimated error of {best:.1e} on their largest grid, not "
        f"tol={tol:g}; raise tol above that"
    )


def total_work(levels: Sequence[Level]) -> Work:
    finest = levels[-1].work
    totals = [sum(counts) for counts in zip(*(level.work[2:] for level in levels), strict=True)]
    return Work(finest.n_space, finest.n_time, *totals)
