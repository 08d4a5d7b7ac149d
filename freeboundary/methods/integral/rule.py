"""The boundaries and the gain at every time: solved up to the handover, and the two-point ones after it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.integral import value
from freeboundary.methods.integral.curves import Curves
from freeboundary.methods.integral.refinement import solve_to
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.late import late_gain, late_offsets
from freeboundary.problems.standard import StandardTest

_BATCH = 1024


@dataclass(frozen=True, eq=False)
class Rule:
    curves: Curves
    handover: float

    def offsets(self, t: Floats) -> Floats:
        offsets = np.zeros((2, t.size))
        solved, late = self._stages(t)
        offsets[:, solved] = self.curves.offsets(t[solved])
        if late.any():
            offsets[:, late] = late_offsets(self.curves.test, t[late])
        return offsets

    def gain(self, t: Floats, log_odds: Floats, derivative: int) -> Floats:
        test, gain = self.curves.test, np.zeros(t.size)
        solved, late = self._stages(t)
        gain[late] = late_gain(test, t[late], log_odds[late], derivative)
        lower, upper = test.kink + self.offsets(np.maximum(t, self.curves.clock.origin))
        waiting = np.flatnonzero(solved & (lower < log_odds) & (log_odds < upper))
        waiting = waiting[np.argsort(t[waiting])]
        cuts = np.union1d(np.flatnonzero(np.diff(t[waiting])) + 1, np.arange(0, waiting.size, _BATCH))
        for batch in np.split(waiting, cuts)[1:]:
            gain[batch] = value.gain(self.curves, t[batch[0]], log_odds[batch], derivative)
        return gain

    def _stages(self, t):
        horizon = self.curves.test.horizon
        running = (t < horizon) | (horizon == math.inf)
        return running & (t <= self.handover), running & (t > self.handover)
