"""Error control: solve twice, at two resolutions, and take their distance as the finer one's error."""

import math
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.integral import value
from freeboundary.methods.integral.curves import OFFSETS, Curves
from freeboundary.methods.integral.march import Resolution, march_adaptively, march_along
from freeboundary.methods.integral.window import Window, choose_window
from freeboundary.methods.results import ConvergenceError, ErrorEstimate, Work
from freeboundary.problems.late import late_offsets
from freeboundary.problems.standard import StandardTest

ROUNDING = 1e-11
"""An error that the two solutions may share, from the filters and from rounding."""
TIGHTENINGS = (1, 0.1, 0.01)
LOOSEST = 1e-3


class Solved(NamedTuple):
    curves: Curves
    window: Window
    risk: float
    error: ErrorEstimate
    work: Work

    @property
    def own_edges(self) -> tuple[float, ...]:
        return own_edges(self.curves, self.window)


def own_edges(curves: Curves, window: Window) -> tuple[float, ...]:
    """The edges of the panels that were solved, not given."""
    return curves.edges if window.handover == math.inf else curves.edges[2:]


def solve_to(test: StandardTest, tol: float) -> Solved:
    grids = iterations = 0
    for tightening in TIGHTENINGS:
        resolution = Resolution.meeting(tightening * min(tol, LOOSEST))
        window = choose_window(test, resolution.tol)
        coarse = march_adaptively(test, window, resolution)
        edges = own_edges(coarse.curves, window)[1:]
        fine = march_along(coarse.curves, window, edges, resolution.finer())
        grids, iterations = grids + 2, iterations + coarse.iterations + fine.iterations
        final = value.final_risk(fine.curves)
        risk = value.risk(fine.curves, final)
        phases = covered_phases(fine.curves, window)
        gap = np.abs(fine.curves.sample(phases) - coarse.curves.sample(phases))[OFFSETS].max()
        shared = _handover_error(fine.curves, window) + ROUNDING
        error = ErrorEstimate(relative_gap(value.risk(coarse.curves, final), risk) + shared, float(gap) + shared)
        if max(error) <= tol:
            n_time = len(edges) * fine.curves.degree
            return Solved(fine.curves, window, risk, error, Work(0, n_time, grids, n_time, iterations))
    raise ConvergenceError(
        f"the integral equations reached an estimated error of {max(error):.1e}, not tol={tol:g}; "
        "raise tol above that"
    )


def covered_phases(curves: Curves, window: Window) -> Floats:
    """Several phases for each node, among the times at which `tol` bounds the boundaries' error."""
    test, edges = curves.test, np.array(own_edges(curves, window))
    first = 1e-3 * min(test.horizon, test.time_scale) if test.heavy_tails else 0
    low, high = curves.clock.phase(np.array([first, min(0.99 * test.horizon, window.handover)]))
    edges = np.clip(edges, min(low, high), high)
    return np.interp(np.arange(0, edges.size - 0.99, 1 / (2 * curves.degree)), np.arange(edges.size), edges)


def relative_gap(found: float, best: float) -> float:
    return abs(found / best - 1) if best else 0.0


def _handover_error(curves: Curves, window: Window) -> float:
    if window.handover == math.inf:
        return 0.0
    t = np.array([window.handover])
    return max(window.late_error, float(np.abs(curves.offsets(t) - late_offsets(curves.test, t)).max()))
