"""Time steps: graded towards the horizon, and geometric where the problem's pace falls like 1/t."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from _freeboundary.engine.clock import graded_steps
from _freeboundary.numerics.interpolate import interpolate
from freeboundary.arrays import Floats


class Steps(NamedTuple):
    """Each step back from the horizon: where it ends, how long it is, and the phase there."""

    t: Floats
    dt: Floats
    phase: Floats


@dataclass(frozen=True)
class Clock:
    """Covers [start, horizon] in the variable y = log((horizon + scale) / (t + scale)).

    Step k ends at y ~ k^grading near the horizon, and steps are equal in y far from it. The map is smooth
    and the same for any number of steps, so that grids nest and extrapolate.
    """

    start: float
    horizon: float
    scale: float
    grading: float
    warp: Floats | None = None
    """Where evenly spaced fractions of the steps should end instead, as fractions of an unwarped count."""

    @property
    def span(self) -> float:
        return math.log1p((self.horizon - self.start) / (self.start + self.scale))

    def steps(self, count: int) -> Steps:
        done = np.arange(count + 1) / count
        if self.warp is not None:
            done = interpolate(np.linspace(0, 1, self.warp.size), self.warp[None], done)[0]
        steps = graded_steps(done, self.span, self.grading, self.start, self.scale)
        return Steps(steps[0], steps[1], steps[2])

    def phase(self, t: Floats) -> Floats:
        """log((horizon - t) / (t + scale)), in which the boundaries are smooth right up to both ends."""
        return np.log(np.maximum((self.horizon - t) / (np.maximum(t, self.start) + self.scale), 1e-300))
