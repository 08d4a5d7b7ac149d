"""A stopping problem's value and stopping sets, from the march and the tables; and what `tol` promises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from _freeboundary.engine.equation import Move
from _freeboundary.engine.level import Field
from _freeboundary.engine.limit import Limit
from freeboundary.arrays import Floats
from freeboundary.engine.estimate import Readings
from freeboundary.methods.finite_difference.stopping.model import Model
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.methods.grid import Grid, padded

UNPROMISED = 0.01
"""The share of a stretch, before a date, in which boundaries are not held to `tol`."""
NEAR_EVENT = 0.05
"""The same on each side of an instant at which an interval appears, vanishes or leaps."""
LEAST_SPREAD = 0.1
MOST_TIMES = 400
"""The boundaries of one stretch are compared at no more times than this."""
LENGTHS = np.linspace(-5, 5, 41)
"""From the start: the states at which the value is compared."""


@dataclass(frozen=True)
class Reading:
    model: Model
    limit: Limit
    sign: float

    def value(self, t: Floats, x: Floats, derivative: int) -> Floats:
        steps = t[1:] - t[:-1]
        if np.count_nonzero(steps) > t.size / 16 and (steps < 0).any():  # Runs of one time are fastest.
            order, values = t.argsort(), np.empty(t.size)
            values[order] = self.value(t[order], x[order], derivative)
            return values
        values, moves, stretches = self.limit.values(t, x, derivative, Field.VALUE)
        if self.model.effort.horizon < math.inf and t.max(initial=0) >= self.model.effort.horizon:
            final = (t >= self.model.effort.horizon) & (stretches == 0)
            moves[final], values[final] = Move.STOP, 0
        on_table = np.flatnonzero(moves != Move.WAIT)
        keys = 2 * stretches[on_table] + (moves[on_table] == Move.OPPOSE)
        for key in np.flatnonzero(np.bincount(keys)).tolist():
            tables, chosen = self.model.periods[key // 2].tables, on_table[keys == key]
            if table := tables.opponent if key % 2 else tables.payoff:
                values[chosen] += table(t[chosen], x[chosen], derivative)
        return self.sign * values + 0.0

    def intervals(self, t: Floats, opposed: bool) -> Floats:
        low, high = self.model.survey.searched
        ends = self.limit.intervals(t, Move.OPPOSE if opposed else Move.STOP)[0]
        if (final := t >= self.model.effort.horizon).any() and self.model.effort.horizon < math.inf:
            ends = np.pad(ends, ((0, 0), (0, 2)), constant_values=np.nan)
            ends[final] = np.nan
            ends[final, :2] = np.nan if opposed else (-np.inf, np.inf)
        outside = (ends[:, 1::2] < low) | (ends[:, ::2] > high)
        return np.sort(np.where(outside.repeat(2, axis=1), np.nan, ends.clip(low, high)))

    def grid(self) -> Grid:
        t, rows = zip(*reversed(list(self.limit.levels[-1].nodes())), strict=True)
        if t[-1] < self.model.effort.horizon < math.inf:
            t, rows = (*t, self.model.effort.horizon), (*rows, rows[-1].copy())
            rows[-1]["value"], rows[-1]["move"] = np.nan, Move.STOP
        nodes = padded(rows)
        x, value, contact = nodes["state"].copy(), self.sign * nodes["value"], nodes["move"] != Move.WAIT
        times = np.broadcast_to(np.array(t)[:, None], x.shape)
        raw = Reading(
            self.model, Limit(self.limit.levels[-1:], self.limit.clocks, self.limit.weights), self.sign
        )
        unknown = np.isnan(value)
        value[unknown] = raw.value(times[unknown], x[unknown], 0)
        return Grid(np.array(t), x, value, contact)


class StoppingGauge:
    """The value at t = 0, relatively; and each boundary, in units of the noise that is left there."""

    least_share = 1e-6
    """Of the payoff: the least that the floor can be."""

    def __init__(self, model: Model, probe: Probe) -> None:
        self.model, self.sign, self.starts = model, probe.problem.sign, probe.problem.starts
        low, high = self.starts
        self.at_start = np.linspace(low, high, 513 if low < high else 1)
        self.around = model.survey.around_start(LENGTHS)
        inside = (model.survey.x[0] <= probe.x) & (probe.x <= model.survey.x[-1])
        self.rungs, self.ticks = probe.x[inside], probe.ticks
        self.variance = np.square(probe.until("volatility", model.effort.horizon)[:, inside])
        self.endless, self.pace = math.isinf(probe.problem.horizon), probe.pace
        payoff, z = (
            np.abs(probe.fields["payoff"][0, inside]),
            np.interp(self.rungs, model.survey.x, model.survey.away),
        )
        self.typical = float(np.max(payoff * np.exp(-z * z / 4), initial=0))
        self.blank = not payoff[z <= 1].any()

    def _values(self, limit: Limit) -> Floats:
        x = np.concatenate([self.at_start, self.around])
        return Reading(self.model, limit, self.sign).value(np.zeros(x.size), x, 0)

    def _scales(self, values: Floats) -> tuple[float, float]:
        """The largest value near the start, and the floor."""
        size = np.abs(values)
        weights = np.exp(-(LENGTHS**2) / 4) * (np.abs(LENGTHS) > 1) * self.blank + (np.abs(LENGTHS) <= 1)
        nearby = max(
            float((size[self.at_start.size :] * weights).max()), float(size[: self.at_start.size].max())
        )
        return nearby, max(1e-3 * nearby, self.least_share * self.typical, 1e-300)

    def floor(self, limit: Limit) -> float:
        return self._scales(self._values(limit))[1]

    def values(self, limits: Sequence[Limit]) -> list[Readings]:
        values, count = np.array([self._values(limit) for limit in limits]), self.at_start.size
        nearby, floor = self._scales(values[-1])
        return [
            Readings(values[:, :count], np.maximum(np.abs(values[-1, :count]), floor)),
            Readings(values[:, count:], np.maximum(np.abs(values[-1, count:]), max(nearby, floor))),
        ]

    def boundaries(self, limits: Sequence[Limit]) -> Readings:
        (t, relaxed), (low, high) = self._promised_times(limits[-1]), self.model.survey.searched
        players = (Move.STOP, Move.OPPOSE) if self.model.periods[0].tables.opponent else (Move.STOP,)
        found = [[limit.intervals(t, player) for player in players] for limit in limits]
        width = max(part.shape[2] for parts in found for part in parts)
        ends = np.full((len(limits), 2, t.size, len(players), width), np.nan)
        for row, parts in zip(ends, found, strict=True):
            for index, part in enumerate(parts):
                # The free ends come first, in order, so that the same boundary is compared in each solution.
                free = (low < part[0]) & (part[0] < high)
                order = np.argsort(~free, axis=1, kind="stable")[None]
                row[:, :, index, : part.shape[2]] = np.take_along_axis(
                    np.where(free, part, np.nan), order, axis=2
                )
        edges, doubts = ends[:, 0].reshape(len(limits), -1), np.nan_to_num(ends[-1, 1].ravel())
        x, (low, high) = np.nan_to_num(edges[-1], nan=self.starts[0]), self.model.survey.watched
        units = relaxed.repeat(len(players) * width) * self._spread(t.repeat(len(players) * width), x)
        # An edge that is not watched counts in the estimate, but only where all the solutions have it.
        unwatched = ~((low < edges) & (edges < high)).any(axis=0)
        edges[:, unwatched & np.isnan(edges).any(axis=0)] = np.nan
        return Readings(edges, np.where(unwatched, np.inf, units), doubts)

    def _promised_times(self, limit: Limit) -> tuple[Floats, Floats]:
        """The times at which to compare the boundaries, and by what factor `tol` is relaxed at each."""
        level, last = limit.levels[-1], self.model.effort.last_time
        rows, events, times, slack = level.times()[::-1], level.times(True)[::-1], [], []
        for clock in limit.clocks:
            t, start, length = np.array([clock.start]), clock.start, min(clock.end, last) - clock.start
            relaxed = np.ones(1)
            if start < clock.end < math.inf and length > 0:
                end = min(clock.end - UNPROMISED * length, last)
                t = rows[rows.searchsorted(start) : rows.searchsorted(end)]
                # Mostly the rows that the level before lacks, so that its interpolation counts.
                t = np.concatenate([[start], t[1 :: 2 * (1 + t.size // MOST_TIMES)], [end]])
                seen = events[
                    events.searchsorted(start) : events.searchsorted(clock.end - UNPROMISED * length / 2)
                ]
                relaxed = _relaxation(t, seen, length)
            times.append(t)
            slack.append(relaxed)
        t, relaxed = np.concatenate(times), np.concatenate(slack)
        kept = (t <= last) & (t < self.model.effort.horizon) & (relaxed < np.inf)
        return t[kept], relaxed[kept]

    def _spread(self, t: Floats, x: Floats) -> Floats:
        """How far noise would carry the state from x in the time that is left."""
        size = np.maximum(np.abs(x), np.abs(x - sum(self.starts) / 2))
        length = np.interp(x, self.model.survey.x, self.model.survey.length)
        if self.endless:
            return np.asarray(
                np.minimum(
                    np.maximum(size, 1e-3 * length), np.maximum(length, np.abs(x - sum(self.starts) / 2))
                )
            )
        if len(self.variance) == 1:
            left = np.interp(x, self.rungs, np.sqrt(self.variance[0])) ** 2 * (self.model.effort.horizon - t)
        else:
            row = (self.ticks.searchsorted(t, "right") - 1).clip(0, len(self.variance) - 1)
            rung = self.rungs.searchsorted(x).clip(1, self.rungs.size - 1)
            both = row[:, None], rung[:, None] - [1, 0]
            left = (
                self._later_variance[both] + self.variance[both] * (self.ticks[row + 1] - t)[:, None]
            ).min(axis=1)
        # Where drift swamps the noise, or there is none, the drift's own length takes over.
        least = LEAST_SPREAD * length * np.sqrt(1 - t / self.model.effort.horizon)
        return np.asarray(np.maximum(np.sqrt(left), least * ((left <= 0) | self.model.survey.carries)))

    @cached_property
    def _later_variance(self) -> Floats:
        parts = self.variance * np.diff(self.ticks)[: len(self.variance), None]
        return np.asarray(parts[::-1].cumsum(axis=0)[::-1] - parts)


def _relaxation(t: Floats, events: Floats, length: float) -> Floats:
    """Infinite right beside an event, where a boundary's speed has no bound, and 1 away from it."""
    if not events.size:
        return np.ones(t.size)
    # However many events there are, most of the stretch is still held to `tol`.
    near = length * min(NEAR_EVENT, 0.25 / (1 + np.count_nonzero(np.diff(events) > NEAR_EVENT * length)))
    after = events.searchsorted(t).clip(0, events.size - 1)
    distance = np.minimum(np.abs(t - events[after]), np.abs(t - events[np.maximum(after - 1, 0)]))
    return np.where(distance > near / 4, np.maximum(near / distance, 1) ** 3, np.inf)
