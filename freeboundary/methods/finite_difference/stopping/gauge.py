"""What `tol` promises for a stopping problem."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from _freeboundary.engine.equation import Move
from _freeboundary.engine.limit import Limit
from freeboundary.arrays import Floats
from freeboundary.engine.estimate import Readings
from freeboundary.methods.finite_difference.stopping.model import Model
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.methods.finite_difference.stopping.reading import Reading

UNPROMISED = 0.01
"""The share of a stretch, before a date, in which boundaries are not held to `tol`."""
NEAR_EVENT = 0.05
"""The same on each side of an instant at which an interval appears, vanishes or leaps."""
LEAST_SPREAD = 0.1
"""In lengths. Where drift swamps the noise, or there is none, this stands in for the noise's spread."""
FLOOR = 1e-3
"""A value below this share of those nearby is judged by that share of them."""
MOST_TIMES = 400
"""The boundaries of one stretch are compared at about this many times at most."""
START_STATES = 513
LENGTHS = np.linspace(-5, 5, 41)
"""From the start: the other states at which the value is compared."""


class StoppingGauge:
    """The value at t = 0, relatively; and each boundary, in units of the noise that is left there."""

    least_share = 1e-6
    """Of the payoff: the least that the floor can be."""

    def __init__(self, model: Model, probe: Probe) -> None:
        survey, (low, high) = model.survey, probe.problem.starts
        self.model, self.sign, self.middle = model, probe.problem.sign, (low + high) / 2
        self.endless = math.isinf(probe.problem.horizon)
        self.start_states = START_STATES if low < high else 1
        self.states = np.append(np.linspace(low, high, self.start_states), survey.around_start(LENGTHS))
        inside = (survey.x[0] <= probe.x) & (probe.x <= survey.x[-1])
        self.rungs, self.ticks = probe.x[inside], probe.ticks
        self.variance = np.square(probe.until("volatility", model.effort.horizon)[:, inside])
        payoff, away = np.abs(probe.fields["payoff"][0, inside]), np.interp(self.rungs, survey.x, survey.away)
        self.typical = float(np.max(payoff * np.exp(-(away**2) / 4), initial=0))
        # Further states count as nearby only if the payoff is zero at all the nearer ones.
        further = 0 if payoff[away <= 1].any() else np.exp(-(LENGTHS**2) / 4)
        self.nearness = np.append(np.ones(self.start_states), np.where(np.abs(LENGTHS) <= 1, 1, further))

    def floor(self, limit: Limit) -> float:
        return self._scales(self._values(limit))[1]

    def values(self, limits: Sequence[Limit]) -> list[Readings]:
        values, count = np.array([self._values(limit) for limit in limits]), self.start_states
        nearby, floor = self._scales(values[-1])
        return [
            Readings(values[:, :count], np.maximum(np.abs(values[-1, :count]), floor)),
            Readings(values[:, count:], np.maximum(np.abs(values[-1, count:]), max(nearby, floor))),
        ]

    def boundaries(self, limits: Sequence[Limit]) -> Readings:
        t, relaxed = self._promised_times(limits[-1])
        players = (Move.STOP, Move.OPPOSE) if self.model.periods[0].tables.opponent else (Move.STOP,)
        edges, doubts = np.concatenate([self._edges(limits, t, player) for player in players], axis=3)
        x = np.where(np.isnan(edges[-1]), self.middle, edges[-1])
        units = relaxed[:, None] * np.maximum(
            self._spread(t[:, None], x), self._sweep(limits[-1], t, edges[-1])
        )
        # An edge that is not watched counts in the estimate, but only where all the solutions have it.
        low, high = self.model.survey.watched
        unwatched = ~((low < edges) & (edges < high)).any(axis=0)
        edges[:, unwatched & np.isnan(edges).any(axis=0)], units[unwatched] = np.nan, np.inf
        return Readings(edges.reshape(len(limits), -1), units.ravel(), np.fmax(doubts[-1], 0).ravel())

    def _values(self, limit: Limit) -> Floats:
        return Reading(self.model, limit, self.sign).value(np.zeros(self.states.size), self.states, 0)

    def _scales(self, values: Floats) -> tuple[float, float]:
        """The largest value near the start, and the floor."""
        nearby = float((np.abs(values) * self.nearness).max())
        return nearby, max(FLOOR * nearby, self.least_share * self.typical, 1e-300)

    def _edges(self, limits: Sequence[Limit], t: Floats, player: Move) -> Floats:
        """The free ends and their doubts, by solution and time, in order and padded with NaN."""
        found = [limit.intervals(t, player, self.model.survey.searched) for limit in limits]
        edges = np.full((2, len(limits), t.size, max(part.shape[2] for part in found)), np.nan)
        for index, part in enumerate(found):
            edges[:, index, :, : part.shape[2]] = part
        return edges

    def _promised_times(self, limit: Limit) -> tuple[Floats, Floats]:
        """The times at which to compare the boundaries, and by what factor `tol` is relaxed at each."""
        level, last = limit.levels[-1], self.model.effort.last_time
        rows, events, times, slack = level.times()[::-1], level.times(True)[::-1], [], []
        for clock in limit.clocks:
            t, relaxed, length = np.array([clock.start]), np.ones(1), min(clock.end, last) - clock.start
            if clock.end < math.inf and length > 0:
                end = min(clock.end - UNPROMISED * length, last)
                within = rows[slice(*rows.searchsorted([clock.start, end]))]
                # Mostly the rows that the level before lacks, so that its interpolation counts.
                t = np.concatenate([t, within[1 :: 2 * (1 + within.size // MOST_TIMES)], [end]])
                seen = slice(*events.searchsorted([clock.start, clock.end - UNPROMISED * length / 2]))
                relaxed = _relaxation(t, events[seen], length)
            times.append(t)
            slack.append(relaxed)
        t, relaxed = np.concatenate(times), np.concatenate(slack)
        kept = (t <= last) & (t < self.model.effort.horizon) & (relaxed < np.inf)
        return t[kept], relaxed[kept]

    def _spread(self, t: Floats, x: Floats) -> Floats:
        """How far noise would carry the state from x in the time that is left."""
        survey, horizon = self.model.survey, self.model.effort.horizon
        length = np.interp(x, survey.x, survey.length)
        if self.endless:
            distance = np.abs(x - self.middle)
            return np.asarray(np.minimum(np.abs(x).clip(FLOOR * length), length).clip(distance))
        if len(self.variance) == 1:
            spread = np.interp(x, self.rungs, np.sqrt(self.variance[0])) * np.sqrt(horizon - t)
        else:
            spread = np.sqrt(self._variance_left(t, x))
        least = LEAST_SPREAD * length * np.sqrt(1 - t / horizon)
        return np.asarray(np.maximum(spread, least * ((spread <= 0) | survey.carries)))

    def _sweep(self, limit: Limit, t: Floats, edges: Floats) -> Floats | float:
        """Beyond the solved range, how far an edge has come since its date if it kept its present speed."""
        low, high = self.model.survey.solved
        remote = (edges < low) | (edges > high)
        if t.size < 3 or not remote.any():
            return 0
        speeds = np.abs(np.diff(edges, axis=0) / np.diff(t)[:, None])
        speeds = np.fmin(np.vstack([speeds[:1], speeds]), np.vstack([speeds, speeds[-1:]]))
        ends = np.unique([clock.end for clock in limit.clocks])
        left = ends[ends.searchsorted(t).clip(max=ends.size - 1)] - t
        return np.where(remote, np.nan_to_num(speeds * left[:, None], posinf=0), 0)

    def _variance_left(self, t: Floats, x: Floats) -> Floats:
        """At the quieter of the two rungs around x."""
        row = (self.ticks.searchsorted(t, "right") - 1).clip(0, len(self.variance) - 1)
        both = row, self.rungs.searchsorted(x).clip(1, self.rungs.size - 1) - np.arange(2)[:, None, None]
        return np.asarray(
            (self._later_variance[both] + self.variance[both] * (self.ticks[row + 1] - t)).min(0)
        )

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
