"""The solution on one grid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from _freeboundary.engine.march import March
from _freeboundary.engine.piecewise import Surface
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
    edges: Floats
    contact: NDArray[np.bool_]
    surface: Surface
    work: Work


def solve_level(layout: Layout, plan: Plan, size: Size, confined: bool = False) -> Level:
    """If `confined`, the process must stop well short of each cut, and of any stand-in horizon."""
    survey, nodes = layout.survey, layout.mesh.nodes(size.cells, size.split)
    if survey.stationary:
        parts = [settling(survey, 0.25 if confined else 1)]
    else:
        parts = stretches(layout, plan.grading, size.steps, size.split)
    counts = [part.dt.size for part in parts]
    steps = sum(counts)
    stride = steps if survey.stationary else math.ceil(steps * nodes.size / MOST_KEPT)
    rows = sum([math.ceil(count / stride) + 1 for count in counts])
    open_ends, corners = (survey.ends[0].open, survey.ends[1].open), layout.mesh.corners(nodes)
    march = March(*plan.lcp.settings, open_ends, corners, rows, stride, layout.moves, survey.stationary)
    paths = carry(layout, nodes, parts) if layout.moves else [nodes[None]] * len(parts)
    for part, x in zip(parts, paths, strict=True):
        _march(march, layout, part, x, confined)
    arrays = march.levels()
    work = Work(nodes.size - 1, steps, 1, steps, march.lcp.direct_solves, march.lcp.sweeps)
    return Level(*arrays, Surface(*arrays[:4]), work)


def _march(march: March, layout: Layout, part: Stretch, x: Floats, confined: bool) -> None:
    """Take one stretch of steps on the nodes `x`, which have one row or one for each of its times."""
    problem, varying, (low, high), moving = (
        layout.problem,
        layout.survey.varying,
        layout.survey.ends,
        len(x) > 1,
    )
    payoff = signed_payoff(problem, np.array([[part.top]]) if varying else NOW, x[:1])
    march.restart(part.top, x, payoff)
    inside = x if low.cut and high.cut else x.clip(low.inside, high.inside)
    block = max(BLOCK // x.shape[1], 1) if varying or moving else part.dt.size
    for first in range(0, part.dt.size, block):
        steps, rows = slice(first, first + block), slice(first + 1, first + 1 + block)
        t = part.t[steps, None] if varying else NOW
        nodes, states = (x[rows], inside[rows]) if moving else (x, inside)
        volatility, drift, discount, running = [
            problem.evaluate(name, t, states) for name in COEFFICIENTS[:-1]
        ]
        if moving or "payoff" in varying:
            payoff = signed_payoff(problem, t, nodes)
        if moving:
            drift = drift - velocity(x, part.dt, rows)
        if problem.minimize:
            running = -running
        if confined:
            running = np.where(_forbidden(layout, t, nodes), FORBIDDEN, running)
        fields = volatility, drift, discount, running, payoff
        if not march.advance(part.t[steps], part.dt[steps], nodes, *fields):
            raise ConvergenceError(UNSETTLED)


def _forbidden(layout: Layout, t: Floats, nodes: Floats) -> NDArray[np.bool_]:
    (low, high), horizon = layout.survey.ends, layout.survey.horizon
    forbidden = np.zeros((1, nodes.shape[1]), bool)
    parts = 2 + layout.survey.effort
    if low.cut:
        forbidden[0, : max(nodes[0].searchsorted(low.solved) // parts, 1) + 1] = True
    if high.cut:
        forbidden[0, -max((nodes.shape[1] - nodes[0].searchsorted(high.solved)) // parts, 1) - 1 :] = True
    return np.asarray(forbidden | (t > horizon / 4)) if horizon < layout.problem.horizon else forbidden
