"""The solution on one grid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freeboundary._ext.march import March
from freeboundary._ext.piecewise import Surface
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.refinement import Plan
from freeboundary.methods.finite_difference.stopping.features import NOW, signed_payoff
from freeboundary.methods.finite_difference.stopping.layout import Layout
from freeboundary.methods.finite_difference.stopping.motion import carry, velocity
from freeboundary.methods.finite_difference.stopping.schedule import Stretch, settling, stretches
from freeboundary.methods.results import ConvergenceError, Work
from freeboundary.problems.stopping import COEFFICIENTS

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


class Level(NamedTuple):
    """Values of the maximised objective at rising `times`, and the `surface` that reads between them."""

    times: Floats
    nodes: Floats
    values: Floats
    contact: NDArray[np.bool_]
    edges: Floats
    surface: Surface
    work: Work


def solve_level(layout: Layout, plan: Plan, size: Size, confined: bool = False) -> Level:
    """If `confined`, the process must stop well short of each cut, and of any stand-in horizon."""
    survey, nodes = layout.survey, layout.mesh.nodes(size.cells, size.split)
    stationary = math.isinf(survey.horizon)
    parts = (
        [settling(survey, 0.25 if confined else 1)]
        if stationary
        else stretches(layout, plan.grading, *size[1:])
    )
    steps = sum(part.dt.size for part in parts)
    stride = steps if stationary else math.ceil(steps * nodes.size / MOST_KEPT)
    rows = sum(math.ceil(part.dt.size / stride) + 1 for part in parts)
    open_ends = survey.ends[0].open, survey.ends[1].open
    march = March(*plan.lcp.settings, open_ends, rows, layout.mesh.corners(nodes), stationary)
    times, paths, top = (
        np.empty(rows),
        np.empty((rows, nodes.size)) if layout.moves else nodes[None],
        rows - 1,
    )
    for part, x in zip(
        parts, carry(layout, nodes, parts) if layout.moves else [paths] * len(parts), strict=True
    ):
        slots = np.arange(top * stride, top * stride - part.t.size, -1) // stride
        times[slots] = part.t
        if layout.moves:
            paths[slots] = x
        _march(march, layout, slots, part, x, confined)
        top = slots[-1] - 1
    work = Work(nodes.size - 1, steps, 1, steps, march.lcp.direct_solves, march.lcp.sweeps)
    surface = Surface(times, paths, march.values, march.edges)
    return Level(times, paths, march.values, march.contact.view(bool), march.edges, surface, work)


def _march(
    march: March, layout: Layout, slots: NDArray[np.intp], part: Stretch, x: Floats, confined: bool
) -> None:
    problem, varying, (t, dt) = layout.problem, layout.survey.varying, part
    payoff = signed_payoff(problem, t[:1, None] if varying else NOW, x[:1])
    march.restart(payoff, slots[0])
    inside = np.minimum(np.maximum(x, layout.survey.ends[0].inside), layout.survey.ends[1].inside)
    block = max(BLOCK // x.shape[1], 1) if varying or len(x) > 1 else dt.size
    for first in range(1, t.size, block):
        rows = slice(first, first + block)
        when = t[rows, None] if varying else NOW
        nodes, states = (x[rows], inside[rows]) if len(x) > 1 else (x, inside)
        volatility, drift, discount, running = (
            problem.evaluate(name, when, states) for name in COEFFICIENTS[:-1]
        )
        if "payoff" in varying or len(x) > 1:
            payoff = signed_payoff(problem, when, nodes)
        if len(x) > 1:
            drift = drift - velocity(x, dt, rows)
        if problem.minimize:
            running = -running
        if confined:
            running = np.where(_forbidden(layout, when, nodes), FORBIDDEN, running)
        steps = dt[first - 1 : first - 1 + block]
        if not march.advance(slots[rows], steps, nodes, volatility, drift, discount, running, payoff):
            raise ConvergenceError(UNSETTLED)
    march.edges[slots[0]] = march.edges[slots[0] - 1]


def _forbidden(layout: Layout, t: Floats, nodes: Floats) -> NDArray[np.bool_]:
    (low, high), horizon = layout.survey.ends, layout.survey.horizon
    forbidden = np.zeros((1, nodes.shape[1]), bool)
    parts = 2 + layout.survey.effort
    if low.cut:
        forbidden[0, : max(nodes[0].searchsorted(low.solved) // parts, 1) + 1] = True
    if high.cut:
        forbidden[0, -max((nodes.shape[1] - nodes[0].searchsorted(high.solved)) // parts, 1) - 1 :] = True
    return np.asarray(forbidden | (t > horizon / 4)) if horizon < layout.problem.horizon else forbidden
