"""The solution on one grid."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freeboundary._ext.march import March
from freeboundary._ext.piecewise import Surface
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.clock import Clock
from freeboundary.methods.finite_difference.refinement import Plan
from freeboundary.methods.finite_difference.stopping.layout import Layout, signed_payoff
from freeboundary.methods.results import ConvergenceError, Work

MOST_KEPT = 4_000_000
"""A larger grid keeps only every second, third or later time level."""
BLOCK = 1 << 15
"""How many values a coefficient that depends on time is asked for at once."""
FORBIDDEN = -1e200
UNSETTLED = (
    "the value does not settle as the horizon and the cut of the domain grow, so it may be infinite; "
    "give a finite horizon or domain, or a larger discount"
)


class Size(NamedTuple):
    """A grid of `cells` by `steps`, each split into `split`."""

    cells: int
    steps: int
    split: int = 1


class Stretch(NamedTuple):
    """Falling times between two restarts, and the steps between them."""

    t: Floats
    dt: Floats


@dataclass(frozen=True)
class Level:
    """Values of the maximised objective at rising `times`, with the `nodes` and `edges` that `Surface` takes."""

    times: Floats
    nodes: Floats
    values: Floats
    contact: NDArray[np.bool_]
    edges: Floats
    work: Work

    @property
    def surface(self) -> Surface:
        return Surface(self.times, self.nodes, self.values, self.edges)


def solve_level(layout: Layout, plan: Plan, size: Size, confined: bool = False) -> Level:
    """If `confined`, the process must stop halfway out to each cut, and well before a stand-in horizon."""
    problem, survey = layout.problem, layout.survey
    nodes = layout.mesh.nodes(size.cells, size.split)
    stretches = _stretches(layout, plan, size)
    steps = sum(stretch.dt.size for stretch in stretches)
    stride = steps if math.isinf(survey.horizon) else math.ceil(steps * nodes.size / MOST_KEPT)
    rows = sum(math.ceil(stretch.dt.size / stride) + 1 for stretch in stretches)
    corners = np.zeros(nodes.size, np.uint8)
    for anchor in layout.mesh.anchors:
        corners[nodes.searchsorted(anchor.x) :][: 1 + bool(anchor.twin)] = anchor.corner
    open_ends = survey.ends[0].open, survey.ends[1].open
    march = March(nodes, *plan.lcp.settings, open_ends, rows, corners, math.isinf(survey.horizon))
    times, paths, top = np.empty(rows), np.empty((rows, nodes.size)) if layout.moving else nodes[None], rows - 1
    for t, dt in stretches:
        carried = layout.carry(nodes, t) if layout.moving else None
        x = nodes[None] if carried is None else carried
        terminal = _terminal(layout, t[:1, None], x[:1])
        march.restart(terminal if top == rows - 1 else np.maximum(terminal, march.values[top + 1]), top)
        slots = top - (np.arange(stride - 1, t.size + stride - 1) // stride)
        times[slots] = t
        if layout.moving:
            paths[slots] = x
        _advance(march, layout, slots, t, dt, x, confined)
        march.edges[top] = march.edges[top - 1]
        top = slots[-1] - 1
    work = Work(nodes.size - 1, steps, 1, steps, march.lcp.direct_solves, march.lcp.sweeps)
    return Level(times, paths, march.values, march.contact.view(bool), march.edges, work)


def _stretches(layout: Layout, plan: Plan, size: Size) -> list[Stretch]:
    survey = layout.survey
    if math.isinf(survey.horizon):
        # Vast implicit steps find the stationary value. Under a negative discount they could leap past infinity.
        steps, dt = (1000, 0.25 / survey.growth) if survey.growth else (24, 1e22 * survey.pace)
        return [Stretch(dt * np.arange(steps, -1.0, -1), np.full(steps, dt))]
    scale = survey.pace if survey.pace < survey.horizon / 4 else 1e6 * survey.horizon
    stretches = []
    # The value of a pinned process grows like the root of the time that is left, which needs twice the grading.
    for early, late in itertools.pairwise([0, *layout.restarts, survey.horizon]):
        # Keep clear of a jump, so that each stretch sees only its own side.
        early, late = early * (1 + 1e-10), late * (1 - 1e-10 * (late < survey.horizon))
        clock = Clock(early, late, scale, min(plan.grading * (1 + layout.pinned), 6))
        share = clock.span / math.log1p(survey.horizon / scale)
        count = max(round(size.steps * share), min(size.steps, 6))
        t, dt, _ = clock.steps(count * size.split)
        # The first steps can be shorter than the rounding of t, and coefficients may be singular at the end.
        stretches.append(Stretch(np.concatenate([[late], np.minimum(t, late * (1 - 2e-16))]), dt))
    return stretches[::-1]


def _terminal(layout: Layout, t: Floats, x: Floats) -> Floats:
    return np.zeros(x.size) + signed_payoff(layout.problem, t if layout.survey.varying else 0 * t, x)[0]


def _advance(
    march: March, layout: Layout, slots: NDArray[np.intp], t: Floats, dt: Floats, x: Floats, confined: bool
) -> None:
    problem, survey = layout.problem, layout.survey
    moving = len(x) > 1
    inside = np.minimum(np.maximum(x, survey.ends[0].inside), survey.ends[1].inside)
    velocity = np.gradient(x, np.append(0, -dt.cumsum()), axis=0, edge_order=2) if moving else x
    block = max(BLOCK // x.shape[1], 1) if survey.varying else dt.size
    for first in range(1, t.size, block):
        rows = slice(first, first + block)
        when = t[rows, None] if survey.varying else np.zeros((1, 1))
        nodes, states = (x[rows], inside[rows]) if moving else (x, inside)
        volatility = problem.evaluate("volatility", when, states)
        drift = problem.evaluate("drift", when, states)
        discount = problem.evaluate("discount", when, states)
        running = problem.sign * problem.evaluate("running", when, states)
        if moving:
            drift = drift - velocity[rows]
        if confined:
            running = np.where(_forbidden(layout, t[rows, None], t[0], nodes), FORBIDDEN, running)
        fields = volatility, drift, discount, running, signed_payoff(problem, when, nodes)
        if not march.advance(slots[rows], dt[first - 1 : first - 1 + block], nodes, *fields):
            raise ConvergenceError(UNSETTLED)


def _forbidden(layout: Layout, t: Floats, horizon: float, nodes: Floats) -> NDArray[np.bool_]:
    low, high = layout.survey.ends
    forbidden = np.zeros((1, nodes.shape[1]), bool)
    if low.cut:
        forbidden[0, : max(nodes[0].searchsorted(low.solved) // 2, 1) + 1] = True
    if high.cut:
        forbidden[0, -max((nodes.shape[1] - nodes[0].searchsorted(high.solved)) // 2, 1) - 1 :] = True
    if math.isinf(layout.problem.horizon):
        return np.asarray(forbidden | (t > (horizon / 2 if math.isinf(layout.survey.horizon) else layout.survey.horizon / 4)))
    return forbidden
