"""Solve a stopping problem to a tolerance, or on a grid given by hand."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.finite_difference.refinement import Plan, refine
from freeboundary.methods.finite_difference.stopping.level import Level, Size, solve_level
from freeboundary.methods.finite_difference.stopping.limit import Limit
from freeboundary.methods.finite_difference.stopping.pilot import Pilot, coarsest, prepare
from freeboundary.methods.results import ErrorEstimate, StoppingResult, Work
from freeboundary.problems.stopping import StoppingProblem

MOST_NODE_STEPS = 500_000_000
MOST_NODES = 300_000
# A grid given by hand has no tolerance, so its domain is cut for this one.
HAND_TOL = 1e-6
STANDARD = Plan(None, None, 3.0, PSOR())


# The survey looks far beyond the states that matter, where coefficients may overflow.
@np.errstate(all="ignore")
def solve(problem: StoppingProblem, plan: Plan) -> StoppingResult:
    if plan.tol is not None:
        pilot = prepare(problem, plan, plan.tol)
        limit, work = refine(_levels(pilot, plan), partial(Limit, pilot.layout, pilot.cut_error), plan.tol)
        return _result(limit, limit.estimate, work)
    assert plan.grid
    pilot = prepare(problem, STANDARD, HAND_TOL)
    level = solve_level(pilot.layout, plan, Size(*plan.grid))
    limit = Limit(pilot.layout, pilot.cut_error, [level])
    return _result(limit, partial(_estimate_for_grid, limit, plan.grid), level.work)


def _levels(pilot: Pilot, plan: Plan) -> Iterator[Level]:
    layout, size, level, _ = pilot
    while True:
        yield level
        n_space, n_time = level.work[:2]
        if 4 * n_space * n_time > MOST_NODE_STEPS or 2 * n_space > MOST_NODES:
            return
        size = Size(size.cells, size.steps, 2 * size.split)
        level = solve_level(layout, plan, size)


@np.errstate(all="ignore")
def _estimate_for_grid(given: Limit, grid: tuple[int, int]) -> ErrorEstimate:
    """A single grid's errors, measured against the limit of three that double and end at least as fine."""
    layout = given.layout
    cells, steps = (max(n // 4, least) for n, least in zip(grid, coarsest(layout, STANDARD), strict=False))
    levels = [solve_level(layout, STANDARD, Size(cells, steps, split)) for split in (1, 2, 4)]
    return given.distance_to(Limit(layout, given.cut_error, levels))


def _result(limit: Limit, estimate: Callable[[], ErrorEstimate], work: Work) -> StoppingResult:
    survey = limit.layout.survey
    return StoppingResult(
        value=limit.value,
        edges=limit.edges,
        stops=limit.stops,
        stops_beyond=limit.stops_beyond,
        grid=limit.grid,
        payoff_sample=limit.payoff_sample(),
        solved_range=(float(survey.ends[0].solved), float(survey.ends[1].solved)),
        last_time=limit.last_time,
        pace=survey.pace,
        floor=limit.floor,
        estimate=estimate,
        work=work,
    )
