"""Solve a sequential test to a tolerance, or on a grid given by hand."""


import math
from collections.abc import Iterator
from functools import partial
from itertools import chain, takewhile
from operator import attrgetter

import numpy as np

from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.finite_difference.refinement import Plan, refine
from freeboundary.methods.finite_difference.sequential.grid import Grid
from freeboundary.methods.finite_difference.sequential.level import Level, solve_level
from freeboundary.methods.finite_difference.sequential.limit import Limit
from freeboundary.methods.finite_difference.sequential.window import Window, choose_window
from freeboundary.methods.results import ConvergenceError, ErrorEstimate, SequentialResult
from freeboundary.problems.standard import StandardTest

PILOT_CELLS = 32
MOST_PILOTS = 30
MOST_PILOT_STEPS = 6000
MOST_NODE_STEPS = 400_000_000
# A grid given by hand has no tolerance, so the times that it covers are chosen for this one.
HAND_TOL = 1e-7


def solve(test: StandardTest, plan: Plan) -> SequentialResult:
    if plan.tol is None:
        return _solve_on_grid(test, plan)
    # Steps that are hardly graded converge at first order, where the estimate is half the error.
    target = plan.tol * (0.9 if plan.grading >= 2 else 0.4)
    accuracy = 1e-3 * min(plan.tol, 1e-3)
    for tighter in (1, 1e-2, 1e-4, 1e-6, 1e-9):
        window = choose_window(test, plan.tol * tighter, plan.grading)
        assess = partial(Limit, test, window, tol=plan.tol, accuracy=accuracy)
        limit, work = refine(_levels(test, window, plan, accuracy), assess, target)
        if limit.window_error <= plan.tol:
            return SequentialResult(limit.risk, limit.offsets, limit.gain, partial(_known, limit), work)
    raise ConvergenceError(
        f"the earliest or latest times leave an estimated error of {limit.window_error:.1e}, "
        f"not tol={plan.tol:g}; raise tol above that"
    )


def _levels(test: StandardTest, window: Window, plan: Plan, accuracy: float) -> Iterator[Level]:
    """Levels that double. The third is solved first, as the pilot that shapes them all."""
    solve_on = partial(solve_level, test, accuracy=accuracy, lcp=plan.lcp)
    grid = Grid(window.clock, PILOT_CELLS, 4 * math.ceil(14 + 2.5 * window.clock.span))
    pilot = solve_on(grid)
    for attempt in range(1, MOST_PILOTS if plan.grading > 1 else 0):
        # What happens just before the horizon is soon forgotten.
        first = max(int(pilot.phase.searchsorted(window.first_phase)), 12)
        better = grid.improved(np.exp(pilot.log_reach[:, : pilot.work.steps]), pilot.steepness, first)
        if better is grid or better.n_time > MOST_PILOT_STEPS:
            break
        # If shorter steps keep failing to help, the cells are to blame.
        grid = better._replace(cells=2 * better.cells) if attempt % 10 == 0 else better
        pilot = solve_on(grid)
    coarser = (solve_on(grid.scaled(factor)) for factor in (1 / 2, 1 / 4))
    yield from reversed(list(takewhile(attrgetter("complete"), chain([pilot], coarser))))
    started = pilot.complete
    while 8 * grid.cells * grid.n_time <= MOST_NODE_STEPS:
        grid = grid.scaled(2)
        level = solve_on(grid)
        if level.complete:
            started = True
            yield level
        elif started:
            return


def _solve_on_grid(test: StandardTest, plan: Plan) -> SequentialResult:
    assert plan.grid
    n_space, n_time = plan.grid
    window = choose_window(test, HAND_TOL, plan.grading)
    accuracy = max(1e-3 / min(n_space, n_time) ** 2, 1e-10)
    level = solve_level(test, Grid(window.clock, n_space // 2, n_time), accuracy, plan.lcp, patience=n_time)
    if not level.complete:
        raise ConvergenceError(
            f"the grid n_space={n_space}, n_time={n_time} is too coarse to follow this test's boundaries; "
            "use a finer one, or give tol instead"
        )
    limit = Limit(test, window, [level], HAND_TOL, accuracy)
    estimate = partial(_distance_to_limit, limit)
    return SequentialResult(limit.risk, limit.offsets, limit.gain, estimate, level.work)


def _known(limit: Limit) -> ErrorEstimate:
    return limit.error


def _distance_to_limit(given: Limit) -> ErrorEstimate:
    """A single grid's errors, measured against a solve to a tolerance."""
    test, window = given.test, given.window
    reference = solve(test, Plan(None, 1e-6, 3.0, PSOR()))
    last = window.promised[1]
    t = window.clock.steps(4 * given.phase.size).t
    t = np.append(t[t < last], last)
    boundary = np.abs(given.offsets(t) - reference.offsets(t)).max()
    value = abs(given.risk - reference.risk) / max(reference.risk, 1e-300)
    error = reference.estimate()
    return ErrorEstimate(value + error.value, float(boundary) + error.boundary)
