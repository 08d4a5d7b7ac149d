"""Solve a stopping problem to a tolerance, or on a grid given by hand."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.finite_difference.refinement import Plan, refine
from freeboundary.methods.finite_difference.stopping.layout import Layout
from freeboundary.methods.finite_difference.stopping.level import UNSETTLED, Level, Size, solve_level
from freeboundary.methods.finite_difference.stopping.limit import (
    ZERO,
    Limit,
    edge_distance,
    floor_of,
    start_points,
)
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.methods.finite_difference.stopping.survey import survey
from freeboundary.methods.results import ConvergenceError, ErrorEstimate, StoppingResult, Work
from freeboundary.problems.stopping import StoppingProblem

CELLS_PER_MEASURE = 2.5
MOST_NODE_STEPS = 300_000_000
MOST_NODES = 300_000
# A grid given by hand has no tolerance, so its domain is cut for this one.
HAND_TOL = 1e-7


def solve(problem: StoppingProblem, plan: Plan) -> StoppingResult:
    # The survey looks far beyond the states that matter, where coefficients may overflow.
    with np.errstate(all="ignore"):
        if plan.tol is not None:
            limit, work = _refined(problem, plan, plan.tol)
            return _result(limit, partial(_estimate, limit), work)
        assert plan.grid
        layout, _, cut_error = _prepare(problem, Plan(None, None, 3.0, PSOR()), HAND_TOL)
        level = solve_level(layout, plan, Size(*plan.grid))
        limit = Limit(layout, cut_error, [level])
        return _result(limit, partial(_distance_to_limit, limit, plan), level.work)


def _refined(problem: StoppingProblem, plan: Plan, tol: float) -> tuple[Limit, Work]:
    layout, first, cut_error = _prepare(problem, plan, tol)
    return refine(_levels(layout, plan, first), partial(Limit, layout, cut_error), tol)


def _prepare(problem: StoppingProblem, plan: Plan, tol: float) -> tuple[Layout, Level, float]:
    """A layout whose cuts cost little, the coarsest level on it, and the relative error from the cuts."""
    probe = Probe.of(problem)
    for effort in range(7):
        layout, level = _focus(Layout.of(problem, survey(probe, effort)), plan)
        error = _cut_error(layout, plan, level)
        if error <= tol / 10:
            return layout, level, error
    raise ConvergenceError(UNSETTLED)


def _focus(layout: Layout, plan: Plan) -> tuple[Layout, Level]:
    """Crowd nodes around the boundaries at t = 0, as coarse solves find them, until they are resolved."""
    level = solve_level(layout, plan, _coarsest(layout))
    low, high = layout.survey.ends
    for _ in range(8):
        edges = [edge for edge in level.edges[0].tolist() if low.solved < edge < high.solved]
        # Waiting always pays on a convex kink, so if it seems not to, the region is narrower than a cell.
        nodes = level.nodes[0]
        for node in nodes.searchsorted(layout.valleys).tolist():
            if level.contact[0, node]:
                edges.append(nodes[node] + (nodes[node + 1] - nodes[node]) / 4)
        if not edges:
            break
        landmarks = np.sort([*edges, *(anchor.x for anchor in layout.mesh.anchors if anchor.x not in edges)])
        cells = nodes.searchsorted(landmarks)
        layout = layout.focused_on(edges)
        level = solve_level(layout, plan, _coarsest(layout))
        if (cells[1:] - cells[:-1] >= 3).all():
            break
    return layout, level


def _cut_error(layout: Layout, plan: Plan, level: Level) -> float:
    """How much the value changes if the cuts and any stand-in horizon are drawn well in."""
    if math.isfinite(layout.problem.horizon) and not any(end.cut for end in layout.survey.ends):
        return 0.0
    points = start_points(layout, level)
    confined = solve_level(layout, plan, _coarsest(layout), confined=True)
    value, less = (each.surface.sample(ZERO, points, 0) for each in (level, confined))
    return float((np.abs(value - less) / np.maximum(np.abs(value), floor_of(layout, level))).max())


def _coarsest(layout: Layout) -> Size:
    survey = layout.survey
    cells = max(math.ceil(CELLS_PER_MEASURE * layout.mesh.measure[-1]), 32) + 2 * len(layout.mesh.anchors)
    if math.isinf(survey.horizon):
        return Size(cells, 1)
    steps = 12 + 6 * survey.growth * survey.horizon + 6 * math.log(survey.horizon / survey.pace)
    return Size(cells, math.ceil(steps))


def _levels(layout: Layout, plan: Plan, level: Level) -> Iterator[Level]:
    size = _coarsest(layout)
    while True:
        yield level
        n_space, n_time = level.work[:2]
        if 4 * n_space * n_time > MOST_NODE_STEPS or 2 * n_space > MOST_NODES:
            return
        size = size._replace(split=2 * size.split)
        level = solve_level(layout, plan, size)


def _estimate(limit: Limit) -> ErrorEstimate:
    return ErrorEstimate(limit.value_error, limit.boundary_error())


def _distance_to_limit(given: Limit, plan: Plan) -> ErrorEstimate:
    """A single grid's errors, measured against the limit of three that double."""
    assert plan.grid
    layout, (level,) = given.layout, given.levels
    cells, steps = (max(n // 4, least) for n, least in zip(plan.grid, _coarsest(layout), strict=False))
    with np.errstate(all="ignore"):
        levels = [solve_level(layout, plan._replace(grading=3.0), Size(cells, steps, 2**k)) for k in range(3)]
    reference = Limit(layout, given.cut_error, levels)
    points, t = start_points(layout, level), level.times[level.times <= 0.99 * given.last_time]
    found, right = given.value(ZERO, points, 0), reference.value(ZERO, points, 0)
    value = float((np.abs(found - right) / np.maximum(np.abs(right), reference.floor)).max())
    boundary = edge_distance(layout, given.edges(t), reference.edges(t))
    return ErrorEstimate(value + reference.value_error, boundary + reference.boundary_error())


def _result(limit: Limit, estimate: "partial[ErrorEstimate]", work: Work) -> StoppingResult:
    survey, finest = limit.layout.survey, limit.levels[-1]
    return StoppingResult(
        value=limit.value,
        edges=limit.edges,
        stops_beyond=limit.stops_beyond,
        grid=limit.grid,
        solved_range=(float(survey.ends[0].solved), float(survey.ends[1].solved)),
        last_time=limit.last_time,
        pace=survey.pace,
        floor=limit.floor,
        estimate=estimate,
        work=work,
    )
