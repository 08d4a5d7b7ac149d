"""The risk, boundaries and gain at any time, read from the finest levels."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from scipy.special import expit

from _freeboundary.numerics.interpolate import interpolate
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.refinement import extrapolate
from freeboundary.methods.finite_difference.sequential import start
from freeboundary.methods.finite_difference.sequential.level import Level, other_side
from freeboundary.methods.finite_difference.sequential.window import Window
from freeboundary.methods.results import ErrorEstimate
from freeboundary.problems.late import late_gain, late_offsets
from freeboundary.problems.losses import kink_loss, stopping_loss

SIGNS = np.array([[-1.0], [1.0]])
# A boundary that runs off to infinity as t -> 0 gains at least log(2)/2 each time that t halves.
RUNAWAY = 0.25


class Limit:
    """The finest level as it is; `Extrapolation` corrects its risk and reach by the coarser ones."""

    def __init__(self, window: Window, levels: Sequence[Level]) -> None:
        self.test, self.window, self.levels = levels[-1].test, window, levels
        self.phase, self.log_reach = levels[-1].phase, levels[-1].log_reach
        self.depth, self.resolved = 1, -math.inf

    @cached_property
    def risk(self) -> float:
        return float(self.risks[0][-1])

    @cached_property
    def risks(self) -> tuple[Floats, float]:
        """Each level's risk, and a bound on the error that comes of ending the march short of t = 0."""
        reach, earliest = np.exp(self.log_reach[:, -1]), self.window.clock.start
        if earliest:
            return start.risks_after_wait(self.test, self.levels, reach, earliest)
        return start.risks_at_zero(self.test, self.levels, reach), 0.0

    def early_errors(self) -> ErrorEstimate:
        """What ending short of t = 0 costs the risk, and the boundaries if both are finite there."""
        risks, overpaid = self.risks
        boundary = np.abs(np.diff(self._earliest_reach(5), 4)).max() if self.finite_at_zero() else 0
        return ErrorEstimate(float(overpaid / max(abs(risks[-1]), 1e-300)), float(boundary))

    def finite_at_zero(self) -> bool:
        reach = self._earliest_reach(2)
        return bool((reach[:, 0] - reach[:, 1] <= RUNAWAY).all())

    def _earliest_reach(self, count: int) -> Floats:
        """The reach at the first few multiples of the march's earliest time."""
        return self.reach(np.arange(1.0, count + 1) * self.window.clock.start)

    def offsets(self, t: Floats) -> Floats:
        late = self._late(t)
        offsets: Floats = SIGNS * self.reach(np.where(late, self.window.last, t))
        if late.any():
            offsets[:, late] = late_offsets(self.test, t[late])
        return offsets

    def _late(self, t: Floats) -> NDArray[np.bool_]:
        return t > (math.inf if self.window.late_error is None else self.window.last)

    def reach(self, t: Floats) -> Floats:
        """The marched boundaries' distances from the kink."""
        clock = self.window.clock
        phase = clock.phase(t)
        # Within the first step the boundaries close on the kink like the root of the time left.
        closing = np.minimum(phase - self.phase[0], 0) / 2
        reach: Floats = np.exp(interpolate(self.phase, self.log_reach, phase) + closing) * (t < clock.horizon)
        if clock.start and (early := t < clock.start).any():
            reach[:, early] = self._early_reach(t[early] / clock.start)
        return reach

    def _early_reach(self, t: Floats) -> Floats:
        """Before the march's end, in units of that time: a finite limit, or growth like log(1/t)."""
        known, reach = np.arange(1.0, 5.0), self._earliest_reach(4)
        growth = reach[:, :1] - reach[:, 1:2]
        with np.errstate(divide="ignore"):
            unbounded = reach[:, :1] - np.maximum(growth, RUNAWAY) * np.log2(t)
        bounded = np.maximum(polynomial.polyval(t, polynomial.polyfit(known, reach.T, 3)), reach[:, :1] / 2)
        return np.where(growth > RUNAWAY, unbounded, bounded)

    def gain(self, t: Floats, log_odds: Floats, derivative: int) -> Floats:
        gain, late, earliest = np.zeros(t.size), self._late(t), self.window.clock.start
        if late.any():
            gain[late] = late_gain(self.test, t[late], log_odds[late], derivative)
        gain[~late] = self._marched_gain(np.maximum(t[~late], earliest), log_odds[~late], derivative)
        if earliest:
            gain *= 1 + self._early_growth * (1 - np.sqrt(np.minimum(t, earliest) / earliest))
        return gain

    @cached_property
    def _early_growth(self) -> float:
        """How much the gain must grow between the march's end and t = 0, to give the risk at the start."""
        test = self.test
        marched = self._marched_gain(np.array([self.window.clock.start]), np.array([test.start]), 0)[0]
        loss = float(stopping_loss(test, test.start))
        return float((loss - self.risk / test.start_weight) / marched - 1) if marched > 1e-3 * loss else 0.0

    def _marched_gain(self, t: Floats, log_odds: Floats, derivative: int) -> Floats:
        gain, offset, reach = np.zeros(t.size), log_odds - self.test.kink, self.reach(t)
        for side, on_side in enumerate((offset <= 0, offset > 0)):
            inside = on_side & (np.abs(offset) < reach[side])
            arguments = t[inside], np.abs(offset[inside]), reach[side, inside]
            gain[inside] = self._side_gain(side, *arguments)[derivative]
        return gain

    def _side_gain(self, side: int, t: Floats, distance: Floats, reach: Floats) -> tuple[Floats, ...]:
        """g - v and its two derivatives in probability, from q = log(v / g at the kink)."""
        phase = self.window.clock.phase(t)
        shapes = np.array(
            [level.shape(side, phase, distance / reach) for level in self.levels[-self.depth :]]
        )
        shape = np.where(phase > self.resolved, extrapolate(shapes, self.depth), shapes[-1])
        q, slope, curvature = shape[0] * reach, shape[1], shape[2] / reach
        other = other_side(self.test, side)
        excess = other * np.expm1(distance)
        loss = kink_loss(self.test) / (1 + excess)
        value = kink_loss(self.test) * np.exp(q)
        tail = expit(math.log((1 - other) / other) - distance)
        variance = tail * (1 - tail)
        return (
            np.maximum(-loss * np.expm1(q + np.log1p(excess)), 0),
            (1 - 2 * side) * (loss / tail + value * slope / variance),
            -value * (curvature + slope * (slope + 1 - 2 * tail)) / variance**2,
        )
