"""What every method hands back, and what it raises when it cannot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from freeboundary.arrays import Floats
from freeboundary.methods.grid import Grid as Grid
from freeboundary.numerics.refinement import ConvergenceError as ConvergenceError


class ErrorEstimate(NamedTuple):
    """Estimated errors, in the units of `tol`.

    Examples
    --------
    >>> test = fb.SequentialTest(fb.Normal(0, 1), cost=0.05, horizon=1)
    >>> max(fb.solve(test, tol=1e-5).error) <= 1e-5
    True
    """

    value: float
    boundary: float


class Work(NamedTuple):
    """The finest grid's sizes, and totals over all the grids that a solve used.

    Examples
    --------
    >>> test = fb.SequentialTest(fb.Normal(0, 1), cost=0.05, horizon=1)
    >>> work = fb.solve(test, fb.CrankNicolson(200, 100)).work
    >>> work.n_space, work.n_time
    (200, 100)
    """

    n_space: int = 0
    n_time: int = 0
    grids: int = 0
    steps: int = 0
    direct_solves: int = 0
    sweeps: int = 0


History = Callable[[], list[tuple[float, int, float]]]
"""Gives the time, sweeps and residual of each step of the finest grid, latest first."""


@dataclass(frozen=True)
class SequentialResult:
    """A solved `StandardTest`, in the log-odds and probability of its `decision` filter.

    Examples
    --------
    >>> test = fb.SequentialTest(fb.Normal(0, 1), cost=0.05, horizon=1)
    >>> result = fb.IntegralEquation().run(test.standard, 1e-6)
    >>> isinstance(result, fb.SequentialResult), round(result.risk, 4)
    (True, 0.2873)
    """

    risk: float
    """The Bayes risk of the user's test."""
    offsets: Callable[[Floats], Floats]
    """Times, shape (n,) -> the lower and upper boundaries less the kink, in log-odds, shape (2, n)."""
    gain: Callable[[Floats, Floats, int], Floats]
    """(times, log-odds, derivative 0, 1 or 2 in probability) -> g - v, which is 0 where one stops."""
    estimate: Callable[[], ErrorEstimate]
    """Free after a solve to a tolerance; for a grid given by hand it costs further solves."""
    work: Work
    grid: Callable[[], Grid] | None = None
    """In that probability, if the method has one."""
    history: History | None = None


@dataclass(frozen=True)
class StoppingResult:
    """A solved `StoppingProblem`."""

    value: Callable[[Floats, Floats, int], Floats]
    """(times, states, derivative: 0, 1 or 2) -> the value."""
    intervals: Callable[[Floats, bool], Floats]
    """(times, whether it is the opponent's) -> a row for each with the ends of the stopping set's intervals,
    padded with NaN."""
    grid: Callable[[], Grid]
    solved_range: tuple[float, float]
    meshed_range: tuple[float, float]
    """The states that have a value, although beyond the solved range it is not held to `tol`."""
    searched_range: tuple[float, float]
    """The states among which the stopping set is known. It is usually the whole domain."""
    dates: tuple[float, ...]
    """The times at which anything is not smooth, whether declared or found."""
    last_time: float
    """The horizon, unless that is infinite and the coefficients go on changing."""
    pace: float
    """The time over which the problem changes."""
    floor: float
    """Errors are relative to the value or to this, whichever is larger."""
    estimate: Callable[[], ErrorEstimate]
    work: Work
    history: History | None = None
