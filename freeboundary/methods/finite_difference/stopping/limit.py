"""What the finest few levels say together: the value, the stopping set and their errors."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from _freeboundary.engine.piecewise import farthest
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.refinement import extrapolate
from freeboundary.methods.finite_difference.stopping.layout import Layout
from freeboundary.methods.finite_difference.stopping.level import Level
from freeboundary.methods.results import ErrorEstimate, Grid

FLOOR = 1e-3
ZERO = np.zeros(1)
DEPTH = 2
UNRESOLVED = 1e-8
"""Errors this small come from where exactly kinks and jumps were found, and do not show between levels."""


def floor_of(layout: Layout, level: Level) -> float:
    """A thousandth of the largest value at t = 0 within one deviation of the start.

    If the payoff is zero all over that range, values z deviations away count too, weighted by exp(-z²/4).
    In case the value is zero throughout, a millionth of the payoff, weighted likewise, is the least.
    """
    (low, high), spread, nodes = layout.problem.starts, layout.survey.spread, level.nodes[0]
    near = slice(max(nodes.searchsorted(low - spread) - 1, 0), nodes.searchsorted(high + spread) + 1)
    values = level.values[0, near]
    if not np.count_nonzero(level.values[-1, near]):
        values = level.values[0] * np.exp(-0.25 * ((nodes - nodes.clip(low, high)) / spread) ** 2)
    payoff = layout.survey.ladder.payoff_size(low, high, spread)
    return max(FLOOR * float(np.abs(values).max()), FLOOR**2 * payoff, 1e-300)


def start_points(layout: Layout, level: Level) -> Floats:
    """Where the error is measured: the start, or its ends and the level's nodes and midpoints within it."""
    low, high = layout.problem.starts
    if low == high:
        return np.array([low])
    nodes = level.nodes[0]
    points = np.concatenate([nodes, (nodes[1:] + nodes[:-1]) / 2])
    return np.append(points[(low < points) & (points < high)], (low, high))


def relative_gap(layout: Layout, level: Level, right: Level) -> float:
    """The largest distance between two levels' values at the start."""
    points = start_points(layout, right)
    value = right.surface.sample(ZERO, points, 0)
    return _relative(level.surface.sample(ZERO, points, 0) - value, value, floor_of(layout, right))


def _relative(error: Floats, value: Floats, floor: float) -> float:
    return float((np.abs(error) / np.maximum(np.abs(value), floor)).max())


def limit_and_noisy_error(values: Floats, count: int, rough: bool) -> tuple[Floats, Floats]:
    """The limit of the last of `count` levels, and its error.

    Beyond second order, a boundary between nodes makes the error erratic, so two limits may agree by chance.
    Earlier changes therefore still count, and so does a share of the last correction.
    """
    decay, share = (4, 0.6 if count > 3 else 2) if rough else (8, 0.03)
    values = values if rough else values[-4:]
    limits = extrapolate(np.array([values[:-1], values[1:]]), DEPTH)
    change = reduce(lambda old, new: np.maximum(old / decay, new), np.abs(limits[1:] - limits[:-1]))
    return limits[-1], change / 2 + share / 2 ** (count - 3) * np.abs(values[-1] - values[-2])


def _is_rough(layout: Layout, level: Level) -> bool:
    """Errors do not average out if a boundary stands still, lacks noise to smooth it, or appears at once."""
    if math.isinf(layout.problem.horizon) or layout.survey.swamped:
        return True
    nodes, (first, later, last) = level.nodes[0], level.edges[[0, len(level.edges) // 8, -1]].tolist()
    for edge, moved, final in zip(first, later, last, strict=True):
        if math.isnan(edge) != math.isnan(final):
            return True
        if nodes[0] < edge < nodes[-1]:
            cell = nodes.searchsorted(edge)
            if 0 < abs(moved - edge) < (nodes[cell] - nodes[cell - 1]) / 2:
                return True
    return False


class Limit:
    """Extrapolates levels whose grids double. `cut_error` is the relative error that all of them share."""

    def __init__(self, layout: Layout, cut_error: float, levels: Sequence[Level]) -> None:
        self.layout, self.levels, self.cut_error = layout, levels[-3:], cut_error
        self.floor = floor_of(layout, levels[-1])
        self.value_error = cut_error + UNRESOLVED
        if len(levels) > 2:
            points = start_points(layout, levels[-1])
            values = np.array([level.surface.sample(ZERO, points, 0) for level in levels[-5:]])
            limit, error = limit_and_noisy_error(values, len(levels), _is_rough(layout, levels[-1]))
            self.value_error += _relative(error, limit, self.floor)

    @property
    def worst_error(self) -> float:
        """The value's error as it is reported: with a margin, since the levels' errors are erratic."""
        return 2 * self.value_error

    @property
    def last_time(self) -> float:
        """The latest time that is solved."""
        horizon = self.layout.problem.horizon
        return horizon if math.isfinite(horizon) else self.layout.survey.horizon / 8

    def value(self, t: Floats, x: Floats, derivative: int) -> Floats:
        clock = self._clock(t)
        values = np.array([level.surface.sample(clock, x, derivative) for level in self.levels[-DEPTH:]])
        limit = extrapolate(values, DEPTH)
        if derivative == 2:  # It jumps at the boundaries, which the levels place a little differently.
            limit = np.where(np.abs(limit - values[-1]) < 0.1 * np.abs(values[-1]), limit, values[-1])
        return self.layout.problem.sign * limit

    def edges(self, t: Floats, level: int = -1) -> Floats:
        """A row for each time with the ends of the stopping set's intervals, padded with NaN."""
        return self.levels[level].surface.intervals(self._clock(t))

    def stops(self, t: Floats, x: Floats) -> NDArray[np.bool_]:
        stops = self.levels[-1].surface.stops(self._clock(t), x)
        return stops | (t == self.last_time) if math.isfinite(self.layout.problem.horizon) else stops

    def stops_beyond(self, side: int) -> bool:
        """Whether a stopping set that runs to one end of the mesh goes on to the end of the domain."""
        survey = self.layout.survey
        end = survey.ends[side]
        low, high = sorted((end.solved, self.layout.problem.domain[side]))
        return not end.cut or not survey.ladder.waiting_pays(low, high, self.layout.problem.sign)

    def payoff_sample(self) -> tuple[Floats, Floats, Floats]:
        level, survey = self.levels[0], self.layout.survey
        some = slice(1, None, level.nodes.shape[1] // 16 + 1)
        x = level.nodes[-1, some]
        return (
            np.full(x.size, survey.horizon if survey.varying else 0.0),
            x,
            self.layout.problem.sign * level.values[-1, some],
        )

    def grid(self) -> Grid:
        level, (low, high) = self.levels[-1], self.layout.survey.ends
        rows = level.times <= (0 if self.layout.survey.stationary else self.last_time)
        nodes = np.broadcast_to(level.nodes, level.values.shape)[rows]
        columns = ((low.solved <= nodes) & (nodes <= high.solved)).any(0)
        kept = np.ix_(rows, columns)
        x = nodes[:, columns] if self.layout.moves else nodes[0, columns]
        return Grid(level.times[rows], x, self.layout.problem.sign * level.values[kept], level.contact[kept])

    def estimate(self) -> ErrorEstimate:
        return ErrorEstimate(
            self.worst_error, self._edge_distance(self, -2) + self._edge_distance(self, -3) / 4
        )

    def distance_to(self, better: "Limit") -> ErrorEstimate:
        """This one's errors, if `better` is right to within its own."""
        points = start_points(self.layout, self.levels[-1])
        right, own = better.value(ZERO, points, 0), better.estimate()
        value = _relative(self.value(ZERO, points, 0) - right, right, better.floor)
        return ErrorEstimate(value + own.value, self._edge_distance(better, -1) + own.boundary)

    def _edge_distance(self, other: "Limit", level: int) -> float:
        """How far the edges in the solved range lie from those of another level, up to 99% of the horizon."""
        times, (low, high) = self.levels[-1].times, self.layout.survey.ends
        t = times[: times.searchsorted(0.99 * self.last_time)]
        return farthest(self.edges(t), other.edges(t, level), low.solved, high.solved)

    def _clock(self, t: Floats) -> Floats:
        return np.zeros(t.size) if self.layout.survey.stationary else t
