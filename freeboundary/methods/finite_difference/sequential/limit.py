"""What a few grids say together: the extrapolated risk, boundaries and gain, and their errors."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from freeboundary._ext.interpolate import interpolate
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.refinement import extrapolate, limit_and_error
from freeboundary.methods.finite_difference.sequential import start
from freeboundary.methods.finite_difference.sequential.level import Level, kink_loss, other_side
from freeboundary.methods.finite_difference.sequential.window import UNRESOLVED, WIDTH_TOL, Window
from freeboundary.methods.results import ErrorEstimate
from freeboundary.problems.late import late_gain, late_offsets
from freeboundary.problems.standard import StandardTest

DEPTH = 4
SIGNS = np.array([[-1.0], [1.0]])


class Limit:
    """The limit of levels whose grids double. A single level is its own limit, with no error estimate."""

    def __init__(
        self, test: StandardTest, window: Window, levels: Sequence[Level], tol: float, accuracy: float
    ) -> None:
        self.test, self.window, self.levels = test, window, levels[-DEPTH - 1 :]
        self.phase = levels[-1].phase
        self.log_reach = levels[-1].log_reach
        self.error = ErrorEstimate(math.inf, math.inf)
        self.worst_error = self.window_error = math.inf
        if len(levels) == 1:
            self.risk = float(self._risks()[0][0])
        else:
            self._extrapolate(tol, accuracy)

    def _extrapolate(self, tol: float, accuracy: float) -> None:
        promised = self.window.first_phase
        # The first steps of a coarse grid resolve nothing, so the correction is held constant over them.
        self.resolved = min(promised - 1, self.levels[-DEPTH:][0].phase[2])
        at = np.maximum(self.phase, self.resolved)
        log_reaches = np.array([interpolate(level.phase, level.log_reach, at) for level in self.levels])
        limit, relative = limit_and_error(log_reaches, DEPTH)
        self.log_reach = self.log_reach + np.clip(limit - log_reaches[-1], -1, 1)
        first = max(int(self.phase.searchsorted(promised)) - 1, 0)
        reach, relative = np.exp(self.log_reach[:, first:]), relative[:, first:]
        boundary = float((reach * relative).max())
        width = float((relative * reach / (reach + UNRESOLVED)).max())

        risks, overpaid = self._risks()
        risk, risk_error = limit_and_error(risks, DEPTH)
        self.risk = float(risk)
        value, early = (float(error / max(abs(risks[-1]), 1e-300)) for error in (risk_error, overpaid))
        late = self._late_mismatch(boundary)
        # Levels share the coefficients' error, so their differences do not show it.
        self.error = ErrorEstimate(value + early + accuracy, max(boundary, late) + accuracy)
        self.worst_error = max(value, boundary, tol * width / WIDTH_TOL)
        self.window_error = max(self.error)

    def _risks(self) -> tuple[Floats, float]:
        reach, earliest = np.exp(self.log_reach[:, -1]), self.window.clock.start
        if earliest:
            return start.risks_after_wait(self.test, self.levels, reach, earliest)
        return start.risks_at_zero(self.test, self.levels, reach), 0.0

    def _late_mismatch(self, marching_error: float) -> float:
        if self.window.late_error is None:
            return 0.0
        t = np.array([self.window.promised[1]])
        measured = np.abs(SIGNS * self._reach(t) - late_offsets(self.test, t)).max()
        return max(self.window.late_error, float(measured) - marching_error)

    def offsets(self, t: Floats) -> Floats:
        late = self._late(t)
        if not late.any():
            return SIGNS * self._reach(t)
        offsets = SIGNS * self._reach(np.where(late, self.window.promised[1], t))
        offsets[:, late] = late_offsets(self.test, t[late])
        return offsets

    def _late(self, t: Floats) -> np.ndarray:
        return t > (math.inf if self.window.late_error is None else self.window.promised[1])

    def _reach(self, t: Floats) -> Floats:
        clock = self.window.clock
        phase = clock.phase(t)
        # Within the first step the boundaries close on the kink like the root of the time left.
        closing = np.minimum(phase - self.phase[0], 0) / 2
        reach = np.exp(interpolate(self.phase, self.log_reach, phase) + closing) * (t < clock.horizon)
        if clock.start and (early := t < clock.start).any():
            reach[:, early] = self._early_reach(t[early] / clock.start)
        return reach

    def _early_reach(self, t: Floats) -> Floats:
        """Before the march's end, in units of that time: a finite limit, or growth like log(1/t)."""
        known = np.arange(1.0, 5.0)
        reach = self._reach(known * self.window.clock.start)
        growth = reach[:, :1] - reach[:, 1:2]
        with np.errstate(divide="ignore"):
            unbounded = reach[:, :1] - np.maximum(growth, 0.05) * np.log2(t)
        bounded = np.polynomial.polynomial.polyval(t, np.polynomial.polynomial.polyfit(known, reach.T, 3))
        return np.where(growth > 0.05, unbounded, bounded)

    def gain(self, t: Floats, log_odds: Floats, derivative: int) -> Floats:
        gain, late = np.zeros(t.size), self._late(t)
        if late.any():
            gain[late] = late_gain(self.test, t[late], log_odds[late], derivative)
        marched = np.clip(t, self.window.clock.start, self.window.clock.horizon)
        offset, reach = log_odds - self.test.kink, self._reach(marched)
        for side, on_side in enumerate((offset <= 0, offset > 0)):
            inside = on_side & ~late & (np.abs(offset) < reach[side])
            arguments = marched[inside], np.abs(offset[inside]), reach[side, inside]
            gain[inside] = self._side_gain(side, *arguments)[derivative]
        return gain

    def _side_gain(self, side: int, t: Floats, distance: Floats, reach: Floats) -> tuple[Floats, ...]:
        """g - v and its two derivatives in probability, from q = log(v / g at the kink)."""
        phase = self.window.clock.phase(t)
        shapes = np.array([level.shape(side, phase, distance / reach) for level in self.levels[-DEPTH:]])
        shape = shapes[-1]
        if len(shapes) > 1:
            shape = np.where(phase > self.resolved, extrapolate(shapes, DEPTH), shape)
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
