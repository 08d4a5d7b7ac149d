"""The value and the stopping set of a `StoppingProblem`."""

import math
from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.methods.results import Grid, StoppingResult
from freeboundary.plots.stopping import draw_stopping_set
from freeboundary.problems.stopping import StoppingProblem
from freeboundary.solutions.base import Solution
from freeboundary.tables import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COMPARED_EDGES = 8


class StoppingSolution(Solution[StoppingProblem, StoppingResult]):
    """Stop on entering the stopping set. `error.value` is relative, and `error.boundary` is in units of x."""

    @property
    def solved_range(self) -> tuple[float, float]:
        """The states that were solved: about five standard deviations of the process around `start`."""
        return self.result.solved_range

    @property
    def floor(self) -> float:
        """`tol` is relative to the value or, where that is nearer to zero, to this."""
        return self.result.floor

    @property
    def grid(self) -> Grid:
        """The times, nodes, values and contact set of the finest grid, before extrapolation."""
        return self.result.grid()

    def value(self, t: ArrayLike, state: ArrayLike, derivative: int = 0) -> Floats:
        """The value, or its first or second derivative in the state. `t` and `state` broadcast."""
        checks.one_of("derivative", derivative, (0, 1, 2))
        times, states = self._times(t), checks.floats("state", state)
        zeros = np.zeros(np.broadcast(times, states).shape)
        times, states, (low, high) = (times + zeros).ravel(), (states + zeros).ravel(), self.solved_range
        if np.count_nonzero(outside := (states < low) | (states > high)):
            self._refuse(states[outside][0])
        value = self.result.value(times, states, int(derivative))
        return (value if derivative else self._meet_payoff(times, states, value)).reshape(zeros.shape)[()]

    def stopping_set(self, t: float) -> list[tuple[float, float]]:
        """The intervals (low, high) in which to stop at time `t`, in rising order.

        One that leaves the solved range ends with that range, unless waiting pays nowhere further out.
        """
        time = self._times(checks.number("t", t, infinite=True)).reshape(1)
        if time[0] == self.problem.horizon < math.inf:
            return [self.problem.domain]
        low, high = self.solved_range
        pairs = self.result.edges(time).reshape(-1, 2).tolist()
        return [(self._within(a, 0), self._within(b, 1)) for a, b in pairs if a <= high and b >= low]

    def headline(self) -> tuple[str, float]:
        """The value at t = 0 and `start`, or at the middle of an interval."""
        return "value", float(self.value(0, sum(self.problem.starts) / 2))

    def boundary_sample(self) -> Floats:
        low, high = self.solved_range
        edges = self.result.edges(np.linspace(0, 0.99 * self._span, 100))
        free = np.pad(
            np.where((low < edges) & (edges < high), edges, np.nan),
            ((0, 0), (0, COMPARED_EDGES)),
            constant_values=np.nan,
        )
        return np.sort(free)[:, :COMPARED_EDGES].T

    def summary(self) -> dict[str, str]:
        intervals = [f"[{low:.6g}, {high:.6g}]" for low, high in self.stopping_set(0)]
        return super().summary() | {"stop at t = 0": " and ".join(intervals) or "nowhere"}

    def table(self, t: ArrayLike | None = None) -> Table:
        """A row for each interval of the stopping set at the times `t`, or a blank one."""
        times = np.linspace(0, self._span, 11) if t is None else self._times(t).ravel()
        blank = [(math.nan, math.nan)]
        rows = [(time, *interval) for time in times for interval in self.stopping_set(time) or blank]
        columns = dict(zip(("t", "low", "high"), np.reshape(rows, (-1, 3)).T, strict=True))
        return Table(columns, "Stop while the state lies between low and high")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The stopping set over time."""
        t = self._span * np.sin(np.linspace(0, np.pi / 2, 300)) ** 2
        return draw_stopping_set(ax, t, self.result.edges(t), self.problem.starts, self.solved_range)

    @property
    def _span(self) -> float:
        """The times worth showing."""
        horizon = self.problem.horizon
        return horizon if math.isfinite(horizon) else 4 * self.result.pace

    def _within(self, edge: float, side: int) -> float:
        if math.isinf(edge) and self.result.stops_beyond(side):
            return self.problem.domain[side]
        return min(max(edge, self.solved_range[0]), self.solved_range[1])

    def _times(self, t: ArrayLike) -> Floats:
        times = checks.times(t, self.problem.horizon)
        if self.result.last_time < self.problem.horizon and (times > self.result.last_time).any():
            raise ValueError(
                f"t={times.max():g} is later than the times that were solved, up to "
                f"{self.result.last_time:g}; shift the coefficients' time to start there, and solve again"
            )
        return times

    def _refuse(self, state: float) -> NoReturn:
        if not self.problem.domain[0] <= state <= self.problem.domain[1]:
            raise ValueError(f"state={state:g} lies outside the domain {self.problem.domain}")
        low, high = self.solved_range
        raise ValueError(
            f"state={state:g} lies outside the solved range, {low:g} to {high:g}; "
            "widen start to an interval that holds it and solve again"
        )

    @np.errstate(all="ignore")
    def _meet_payoff(self, t: Floats, x: Floats, value: Floats) -> Floats:
        """Exactly the payoff where one stops, and never worse than it."""
        problem, (times, states, then) = self.problem, self.result.payoff_sample
        # One call serves both ends, so that a function whose variables have been rebound since is noticed.
        t_all, x_all = np.concatenate([times, np.where(t < math.inf, t, 0)]), np.concatenate([states, x])
        payoff = (np.zeros(x_all.size) + problem.sample("payoff", t_all[None], x_all[None]))[0]
        if np.abs(payoff[: then.size] - then).max() > 1e-9 * np.abs(then).max():
            raise RuntimeError(
                "payoff has changed since the solve, perhaps through a loop's variable; "
                "bind that as a default argument, as in lambda t, x, k=k: ..."
            )
        payoff = payoff[then.size :]
        stopped = self.result.stops(t, x) | (problem.sign * (payoff - value) > 0)
        return np.where(stopped & np.isfinite(payoff), payoff, value)
