"""A sequential test solved on one grid."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from _freeboundary.engine.fitted import FittedMarch
from _freeboundary.engine.volatility import Fits
from _freeboundary.numerics.interpolate import interpolate, interpolate_moving
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.finite_difference.sequential.grid import Grid
from freeboundary.methods.results import Work
from freeboundary.problems.losses import kink_loss
from freeboundary.problems.standard import StandardTest

# The value is smooth along the mesh, so this many rows and columns of it are enough to keep.
KEPT_ROWS, KEPT_COLUMNS = 256, 128


@dataclass(frozen=True)
class Level:
    """Distances are in log-odds from the kink; side 0 is below it and side 1 above."""

    test: StandardTest
    phase: Floats
    log_reach: Floats
    """The log of each boundary's distance, shape (side, step)."""
    steepness: Floats
    """The slope of the log-odds in the signal over its mean, shape (at the kink or boundary, side, step)."""
    kept_rows: NDArray[np.intp]
    kept: Floats
    """Distances and gains, shape (2, side, row, column)."""
    last: Floats
    """Distances and values at the last step, shape (2, side, node)."""
    work: Work

    @property
    def complete(self) -> bool:
        """Whether the march got to its end; a grid that is too coarse can lose the boundaries."""
        return self.work.steps == self.work.n_time

    def last_value(self, side: int, distance: Floats) -> Floats:
        """The value at the last step, within the mesh. Unlike the gain, it keeps its relative accuracy."""
        return interpolate(self.last[0, side], self.last[1, side : side + 1], distance).ravel()

    def shape(self, side: int, phase: Floats, fraction: Floats) -> Floats:
        """log(v / g at the kink) per unit of reach, with two derivatives in the fraction of the reach.

        This is smooth, of modest size and free of cancellation, whether the region is narrow or wide.
        """
        nodes, shapes = self._shapes[side]
        return interpolate_moving(self.phase[self.kept_rows], nodes, shapes, phase, fraction)

    @cached_property
    def _shapes(self) -> list[tuple[Floats, Floats]]:
        shapes = []
        for side in range(2):
            distance, gain = self.kept[:, side]
            reach = np.exp(self.log_reach[side, self.kept_rows, None])
            excess = other_side(self.test, side) * np.expm1(distance)
            saved = np.minimum(gain * (1 + excess) / kink_loss(self.test), 1 - 1e-16)
            shapes.append((distance / reach, (np.log1p(-saved) - np.log1p(excess)) / reach))
        return shapes


def other_side(test: StandardTest, side: int) -> float:
    """The probability, at the kink, of the hypothesis that this side accepts."""
    return kink_loss(test) / (test.false_negative_loss if side else test.false_positive_loss)


def solve_level(
    test: StandardTest, grid: Grid, accuracy: float, fits: Fits, lcp: PSOR, patience: int = 8
) -> Level:
    """`accuracy` is that of the coefficients and of the mesh's fit, which may miss it `patience` times."""
    steps = grid.clock.steps(grid.n_time)
    rows, columns = _spread(grid.n_time, KEPT_ROWS), _spread(grid.cells + 1, KEPT_COLUMNS)
    march = FittedMarch(test, grid.fractions(), grid.cells, accuracy, fits, *lcp.settings)
    trace, kept, last = march.run(*steps, rows, columns, patience)
    solver = march.stepper.lcp
    work = Work(2 * grid.cells, grid.n_time, 1, march.stepper.steps, solver.direct_solves, solver.sweeps)
    return Level(test, steps.phase, np.log(trace[0]), trace[1:], rows, kept, last, work)


def _spread(count: int, most: int) -> NDArray[np.intp]:
    """Indices from 0 to count - 1, evenly thinned to about `most`."""
    if count <= most:
        return np.arange(count)
    kept = math.ceil((count - 1) / math.ceil((count - 1) / most))
    return np.arange(kept + 1) * (count - 1) // kept
