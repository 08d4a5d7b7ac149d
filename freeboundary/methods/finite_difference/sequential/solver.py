"""Solve a sequential test to a tolerance, or on a grid given by hand."""


import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.finite_difference.refinement import Plan, refine
from freeboundary.methods.finite_difference.sequential.level import Level, solve_level
from freeboundary.methods.finite_difference.sequential.limit import Limit
from freeboundary.methods.finite_difference.sequential.window import Window, choose_window
from freeboundary.methods.results import ConvergenceError, ErrorEstimate, SequentialResult
from freeboundary.problems.standard import StandardTest

COARSEST_CELLS = 8
MOST_NODE_STEPS = 400_000_000
# A grid given by hand has no tolerance, so the times that it covers are chosen for this one.
HAND_TOL = 1e-7


def solve(test: StandardTest, plan: Plan) -> SequentialResult:
    if plan.tol is None:
        return _solve_on_grid(test, plan)
    for tighter in (1, 1e-2, 1e-4, 1e-6, 1e-9):
        window = choose_window(test, plan.tol * tighter, plan.grading)
        assess = partial(Limit, test, window, tol=plan.tol)
        limit, work = refine(_levels(test, window, plan, plan.tol), assess, 0.9 * plan.tol)
        if limit.window_error <= plan.tol:
            return SequentialResult(limit.risk, limit.offsets, limit.gain, lambda e=limit.error: e, work)
    raise ConvergenceError(
        f"the earliest or latest times leave an estimated error of {limit.window_error:.1e}, "
        f"not tol={plan.tol:g}; raise tol above that"
    )


def _levels(test: StandardTest, window: Window, plan: Plan, tol: float) -> Iterator[Level]:
    cells, n_time = COARSEST_CELLS, math.ceil(14 + 2.5 * window.clock.span)
    while 2 * cells * n_time <= MOST_NODE_STEPS:
        yield solve_level(test, window.clock, cells, n_time, 1e-3 * tol, plan.lcp)
        cells, n_time = 2 * cells, 2 * n_time


def _solve_on_grid(test: StandardTest, plan: Plan) -> SequentialResult:
    assert plan.grid
    n_space, n_time = plan.grid
    window = choose_window(test, HAND_TOL, plan.grading)
    level = solve_level(test, window.clock, n_space // 2, n_time, max(0.01 / n_space**2, 1e-10), plan.lcp)
    limit = Limit(test, window, [level], HAND_TOL)
    estimate = partial(_distance_to_limit, limit)
    return SequentialResult(limit.risk, limit.offsets, limit.gain, estimate, level.work)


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
