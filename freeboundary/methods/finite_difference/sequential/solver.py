"""Solve a sequential test to a tolerance, or on a grid given by hand."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, takewhile

import numpy as np

from _freeboundary.engine.volatility import Fits
from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.finite_difference.refinement import Plan, refine
from freeboundary.methods.finite_difference.sequential.extrapolation import Extrapolation
from freeboundary.methods.finite_difference.sequential.grid import Grid
from freeboundary.methods.finite_difference.sequential.level import Level, solve_level
from freeboundary.methods.finite_difference.sequential.limit import Limit
from freeboundary.methods.finite_difference.sequential.pilot import run_pilots
from freeboundary.methods.finite_difference.sequential.window import choose_window
from freeboundary.methods.results import ConvergenceError, ErrorEstimate, SequentialResult
from freeboundary.problems.losses import stopping_loss
from freeboundary.problems.standard import StandardTest

MOST_NODE_STEPS = 1_000_000_000
# A grid given by hand has no tolerance, so the times that it covers are chosen for this one.
HAND_TOL = 1e-6


def solve(test: StandardTest, plan: Plan) -> SequentialResult:
    if plan.tol is not None:
        return _solve_to(test, plan, plan.tol)
    assert plan.grid
    return _solve_on(test, plan, *plan.grid)


def _solve_to(test: StandardTest, plan: Plan, tol: float) -> SequentialResult:
    # Steps that are hardly graded converge at first order, where the estimate is half the error.
    target = tol * (0.9 if plan.grading >= 2 else 0.4)
    accuracy = 1e-3 * min(tol, 1e-3)
    solve_on = partial(solve_level, test, accuracy=accuracy, fits=Fits(), lcp=plan.lcp)
    for ends_tol in (tol, tol / 100, tol / 1e4):
        window, grid, pilot = run_pilots(choose_window(test, ends_tol, plan.grading), solve_on, ends_tol)
        _refuse_lost_digits(Limit(window, [pilot]), tol)
        assess = partial(Extrapolation, window, tol=tol, accuracy=accuracy)
        limit, work = refine(_levels(grid, pilot, solve_on), assess, target)
        if max(limit.estimate()) <= tol:
            return SequentialResult(limit.risk, limit.offsets, limit.gain, limit.estimate, work)
    raise ConvergenceError(
        f"the earliest or latest times leave an estimated error of {max(limit.estimate()):.1e}, "
        f"not tol={tol:g}; raise tol above that"
    )


def _refuse_lost_digits(pilot: Limit, tol: float) -> None:
    """The risk is the loss for deciding at once less the gain, so it cannot be too small a part of that."""
    test = pilot.test
    if test.cost * test.time_scale < 1e-9 * test.smaller_loss and pilot.levels[-1].complete:
        rounding = 4e-15 * test.start_weight * float(stopping_loss(test, test.start))
        if rounding > tol * pilot.risk:
            raise ValueError(
                f"cost={test.cost:g} is so small that rounding keeps finite differences from tol={tol:g}; "
                "use method=fb.IntegralEquation()"
            )


def _levels(grid: Grid, pilot: Level, solve_on: Callable[[Grid], Level]) -> Iterator[Level]:
    """An unbroken run of levels that double, from up to two below the pilot."""
    coarser = (solve_on(grid.scaled(factor)) for factor in (1 / 2, 1 / 4))
    yield from reversed(list(takewhile(lambda level: level.complete, chain([pilot], coarser))))
    started = pilot.complete
    while 8 * grid.cells * grid.n_time <= MOST_NODE_STEPS:
        grid = grid.scaled(2)
        level = solve_on(grid)
        if level.complete:
            started = True
            yield level
        elif started:
            return


def _solve_on(test: StandardTest, plan: Plan, n_space: int, n_time: int) -> SequentialResult:
    solve_on = partial(solve_level, test, accuracy=1e-3 * HAND_TOL, fits=Fits(), lcp=PSOR())
    window, grid, _ = run_pilots(choose_window(test, HAND_TOL, plan.grading), solve_on, HAND_TOL)
    accuracy = max(0.01 / min(n_space, n_time) ** 2, 1e-10)
    grid = grid._replace(cells=n_space // 2, n_time=n_time)
    level = solve_level(test, grid, accuracy, Fits(), plan.lcp, patience=n_time)
    if not level.complete:
        raise ConvergenceError(
            f"the grid n_space={n_space}, n_time={n_time} is too coarse to follow this test's boundaries; "
            "use a finer one, or give tol instead"
        )
    limit = Limit(window, [level])
    return SequentialResult(limit.risk, limit.offsets, limit.gain, partial(_measure, limit), level.work)


def _measure(given: Limit) -> ErrorEstimate:
    """A single grid's errors, measured against a solve to a tolerance."""
    reference = solve(given.test, Plan(None, HAND_TOL, 3.0, PSOR()))
    t = given.window.clock.steps(4 * given.phase.size).t
    t = np.append(t[(given.window.first <= t) & (t < given.window.last)], given.window.last)
    boundary = np.abs(given.offsets(t) - reference.offsets(t)).max()
    value = abs(given.risk - reference.risk) / max(reference.risk, 1e-300)
    error = reference.estimate()
    return ErrorEstimate(value + error.value, float(boundary) + error.boundary)
