"""The limit of levels whose grids double, with its error."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from _freeboundary.numerics.interpolate import interpolate
from freeboundary.methods.finite_difference.refinement import limit_and_error
from freeboundary.methods.finite_difference.sequential.level import Level
from freeboundary.methods.finite_difference.sequential.limit import SIGNS, Limit
from freeboundary.methods.finite_difference.sequential.window import UNRESOLVED, WIDTH_TOL, Window
from freeboundary.methods.results import ErrorEstimate
from freeboundary.problems.late import late_offsets


class Extrapolation(Limit):
    """`accuracy` bounds the error that all the levels share, which their differences cannot show."""

    def __init__(self, window: Window, levels: Sequence[Level], tol: float, accuracy: float) -> None:
        super().__init__(window, levels[-5:])
        self.tol, self.accuracy = tol, accuracy
        # The first steps of a coarse grid resolve nothing, so the correction is held constant over them.
        self.resolved = min(window.first_phase - 1, levels[-4:][0].phase[2])
        at = np.maximum(self.phase, self.resolved)
        log_reaches = np.array([interpolate(level.phase, level.log_reach, at) for level in self.levels])
        promised = self._promised_steps()
        reach = np.exp(self.log_reach[:, promised])
        # A coarse level that has not begun to converge does more harm than good.
        candidates = []
        for depth in range(3, min(len(levels), 4) + 1):
            limit, relative = limit_and_error(log_reaches, depth)
            absolute = reach * relative[:, promised]
            candidates.append((float(absolute.max()), depth, limit, absolute))
        self.boundary_error, self.depth, limit, absolute = min(candidates)
        self.log_reach = self.log_reach + np.maximum(np.minimum(limit - log_reaches[-1], 1), -1)
        self.worst_error = max(self.boundary_error, tol / WIDTH_TOL * (absolute / (reach + UNRESOLVED)).max())
        if self.worst_error <= tol:
            self.worst_error = max(self.worst_error, self._risk_and_error[1])

    def _promised_steps(self) -> slice:
        """The steps at which the boundaries must meet `tol`. Finite limits at t = 0 need the earliest too."""
        window, stop = self.window, None
        if window.clock.start < window.first and not self.finite_at_zero():
            stop = int(self.phase.searchsorted(window.clock.phase(np.array(window.first)))) + 1
        return slice(max(int(self.phase.searchsorted(window.first_phase)) - 1, 0), stop)

    @cached_property
    def risk(self) -> float:
        return self._risk_and_error[0]

    @cached_property
    def _risk_and_error(self) -> tuple[float, float]:
        risk, error = limit_and_error(self.risks[0], self.depth)
        return float(risk), float(error) / max(abs(float(risk)), 1e-300)

    def estimate(self) -> ErrorEstimate:
        """The error of the march, and of what stands in for it at the earliest and latest times."""
        early = self.early_errors() if self.window.clock.start else ErrorEstimate(0.0, 0.0)
        boundary = max(self.boundary_error, self._late_error, min(early.boundary, 0.9 * self.tol))
        return ErrorEstimate(self._risk_and_error[1] + early.value + self.accuracy, boundary + self.accuracy)

    @cached_property
    def _late_error(self) -> float:
        if self.window.late_error is None:
            return 0.0
        t = np.array([self.window.last])
        mismatch = np.abs(SIGNS * self.reach(t) - late_offsets(self.test, t)).max()
        return max(self.window.late_error, float(mismatch) - self.boundary_error)
