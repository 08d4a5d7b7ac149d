"""Coarse solves that decide how early the march must end and where its nodes and steps go."""

import math
from collections.abc import Callable

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.sequential.grid import Grid
from freeboundary.methods.finite_difference.sequential.level import Level
from freeboundary.methods.finite_difference.sequential.limit import Limit
from freeboundary.methods.finite_difference.sequential.window import Window

CELLS = 32
MOST_PILOTS = 30
MOST_STEPS = 6000


def run_pilots(window: Window, solve_on: Callable[[Grid], Level], tol: float) -> tuple[Window, Grid, Level]:
    """The window and grid to refine from, and the level on that grid."""
    grid, pilot = _shape(window, solve_on, CELLS, None)
    depth = 1.0
    while window.clock.start and pilot.complete and depth > 1e-12:
        value, boundary = Limit(window, [pilot]).early_errors()
        # The first error falls like the start to the power 1.5 or so, and the second like its cube.
        # The second is not promised, so it is not chased far.
        factor = (0.1 * tol / (value + 1e-300)) ** (2 / 3)
        if depth > tol**0.5 / 3:
            factor = min(factor, max((0.2 * tol / (boundary + 1e-300)) ** (1 / 3), tol**0.5))
        if factor >= 1:
            break
        factor = max(factor / 5, 1e-4)
        window, depth = window.earlier(factor), depth * factor
        grid, pilot = _shape(window, solve_on, grid.cells, grid.crowding)
    return window, grid, pilot


def _shape(
    window: Window, solve_on: Callable[[Grid], Level], cells: int, crowding: Floats | None
) -> tuple[Grid, Level]:
    grid = Grid(window.clock, cells, 4 * math.ceil(14 + 2.5 * window.clock.span), crowding)
    pilot = solve_on(grid)
    for attempt in range(1, MOST_PILOTS if window.clock.grading > 1 else 0):
        # What happens just before the horizon is soon forgotten.
        first = max(int(pilot.phase.searchsorted(window.first_phase)), 12)
        better = grid.improved(np.exp(pilot.log_reach[:, : pilot.work.steps]), pilot.steepness, first)
        if better is grid or better.n_time > MOST_STEPS:
            break
        # If shorter steps keep failing to help, the cells are to blame.
        grid = better._replace(cells=2 * better.cells) if attempt % 8 == 0 else better
        pilot = solve_on(grid)
    return grid, pilot
