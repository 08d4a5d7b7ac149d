"""Coarse solves that fit the mesh to the solution and measure what the cuts cost."""

import math
from typing import NamedTuple

import numpy as np

from freeboundary.methods.finite_difference.refinement import Plan
from freeboundary.methods.finite_difference.stopping.breaks import Break
from freeboundary.methods.finite_difference.stopping.features import NOW
from freeboundary.methods.finite_difference.stopping.layout import Layout
from freeboundary.methods.finite_difference.stopping.level import UNSETTLED, Level, Size, solve_level
from freeboundary.methods.finite_difference.stopping.limit import floor_of, relative_gap
from freeboundary.methods.finite_difference.stopping.motion import flow
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.methods.finite_difference.stopping.schedule import stretches
from freeboundary.methods.finite_difference.stopping.survey import REMOTE_DEPTH, survey
from freeboundary.methods.results import ConvergenceError
from freeboundary.problems.stopping import StoppingProblem

CELLS_PER_MEASURE = 3.6
RESOLVED = 0.25
"""The widest cell at a boundary, in deviations of the process, that needs no focus of its own."""


class Pilot(NamedTuple):
    layout: Layout
    size: Size
    level: Level
    cut_error: float


def prepare(problem: StoppingProblem, plan: Plan, tol: float) -> Pilot:
    """Move the cuts and any stand-in horizon out until drawing them well in would hardly change the value."""
    probe = Probe.of(problem)
    for effort in range(7):
        layout, level = _focus(Layout.of(problem, survey(probe, effort)), plan)
        error = _cut_error(layout, plan, level, tol)
        if error <= tol / 10:
            pilot = Pilot(layout, coarsest(layout, plan), level, error)
            return _balanced(pilot, plan) if layout.survey.varying else pilot
    raise ConvergenceError(UNSETTLED)


def _cut_error(layout: Layout, plan: Plan, level: Level, tol: float) -> float:
    """The relative error from the cuts and any stand-in horizon: a tiny bound, or else a measurement."""
    problem, survey = layout.problem, layout.survey
    if math.isfinite(problem.horizon) and not (survey.ends[0].cut or survey.ends[1].cut):
        return 0.0
    at_stake = float(np.abs(level.values[0]).max()) / floor_of(layout, level)
    if survey.remote and (bound := at_stake * math.exp(-REMOTE_DEPTH)) < tol / 100:
        return bound
    if at_stake > 1e7 and survey.effort < 2 and math.isfinite(problem.horizon):
        return math.inf  # The value comes from rare paths, which a coarse grid cannot weigh.
    # A coarse grid spreads faster than the process does, so a doubt is settled on a finer one.
    size = coarsest(layout, plan)._replace(
        split=2 ** min(survey.effort, 1 if survey.horizon < problem.horizon else 4)
    )
    free = solve_level(layout, plan, size) if survey.effort else level
    return relative_gap(layout, solve_level(layout, plan, size, confined=True), free)


def _balanced(pilot: Pilot, plan: Plan) -> Pilot:
    """With more steps if coefficients that change quickly make time the larger source of error."""
    layout, (cells, steps, _), level, _ = pilot
    base, finer = (
        solve_level(layout, plan, Size(cells, 2 * steps)),
        solve_level(layout, plan, Size(2 * cells, 2 * steps)),
    )
    in_time, in_space = relative_gap(layout, level, base), relative_gap(layout, base, finer)
    if in_time < 4 * in_space or in_time < 1e-9:
        return pilot
    size = Size(cells, round(steps * math.sqrt(in_time / max(in_space, in_time / 256))))
    return pilot._replace(size=size, level=solve_level(layout, plan, size))


def coarsest(layout: Layout, plan: Plan) -> Size:
    """A little finer for a tight tolerance, where one more doubling would cost far more."""
    survey, finer = layout.survey, max(1e-4 / (plan.tol or 1), 1) ** 0.06
    cells = max(CELLS_PER_MEASURE * layout.mesh.measure.item(-1), 32) + 2 * len(layout.mesh.anchors)
    if survey.stationary:
        return Size(math.ceil(2 * finer * cells), 1)
    steps = 14 + 6 * survey.growth * survey.horizon + 5 * math.log(survey.horizon / survey.pace)
    return Size(math.ceil(finer * cells), math.ceil(finer * steps))


def _focus(layout: Layout, plan: Plan) -> tuple[Layout, Level]:
    """Crowd nodes around the boundaries at t = 0, as coarse solves find them, until they are resolved."""
    level = solve_level(layout, plan, coarsest(layout, plan))
    if layout.survey.swamped and (kinks := _carried_kinks(layout, level)):
        layout = layout.following(kinks)
        level = solve_level(layout, plan, coarsest(layout, plan))
    for attempt in range(8):
        edges = _edges(layout, level)
        if not edges or (
            _are_apart(layout, level, edges) and (attempt or _lie_in_small_cells(layout, level, edges))
        ):
            break
        layout = layout.focused_on(edges)
        level = solve_level(layout, plan, coarsest(layout, plan))
    return layout, level


def _edges(layout: Layout, level: Level) -> list[float]:
    """The free boundaries at t = 0, as places among the nodes at the horizon."""
    (low, high), nodes = layout.survey.ends, level.nodes[0]
    corners = [found.at for found in layout.payoff.first if found.corner]
    edges = [edge for edge in level.edges[0].tolist() if low.solved < edge < high.solved]
    edges = [
        edge for edge in edges if all(abs(edge - corner) > 1e-6 * abs(edge) + 1e-9 for corner in corners)
    ]
    for found in layout.payoff.first:
        node = nodes.searchsorted(found.at)
        # Waiting always pays on a convex kink, so if it seems not to, the region is narrower than a cell.
        if found.kind == "valley" and level.contact[0, node] and node + 1 < nodes.size:
            edges.append(nodes[node] + (nodes[node + 1] - nodes[node]) / 4)
    return np.interp(edges, nodes, level.nodes[-1]).tolist() if layout.moves else edges


def _are_apart(layout: Layout, level: Level, edges: list[float]) -> bool:
    """Whether there are a few cells between each edge and the next edge, anchor or end."""
    cells = level.nodes[-1].searchsorted([*edges, *(anchor.x for anchor in layout.mesh.anchors)]).tolist()
    cells += [0, level.nodes.shape[1]]
    return all(abs(cells[i] - other) >= 3 for i in range(len(edges)) for other in cells[i + 1 :])


def _lie_in_small_cells(layout: Layout, level: Level, edges: list[float]) -> bool:
    nodes = level.nodes[-1]
    cells, y = nodes.searchsorted(edges), layout.survey.distance(nodes)
    return not layout.survey.stationary and all(y[cell] - y[cell - 1] < RESOLVED for cell in cells.tolist())


def _carried_kinks(layout: Layout, level: Level) -> list[Break]:
    """The payoff's last breaks that the drift carries back to t = 0, as wide as noise makes them."""
    problem, horizon = layout.problem, layout.survey.horizon
    fixed = any(found.corner for found in layout.payoff.first) or len(layout.breaks) > len(layout.payoff.last)
    if fixed or layout.restarts or math.isinf(horizon):
        return []
    (part,), kinks = stretches(layout, 1, 16, 1), []
    for found in layout.payoff.last:
        path = flow(layout, np.array([found.at]), part)
        if (
            path is not None
            and not level.contact[0, level.nodes[0].searchsorted(path[-1, 0]) - 1 :][:2].any()
        ):
            noise = abs(problem.evaluate("volatility", NOW, path[:1]).item()) * math.sqrt(horizon)
            kinks.append(
                found._replace(width=max(noise, 1e-3 * abs(path[-1, 0] - found.at), 1e-3 * found.width))
            )
    return kinks
