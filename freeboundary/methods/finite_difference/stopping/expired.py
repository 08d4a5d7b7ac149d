"""A problem whose horizon is 0, so that its value is its payoff."""

from functools import partial

import numpy as np

from _freeboundary.numerics.tabulate import tabulate
from freeboundary.arrays import Floats
from freeboundary.methods.results import ErrorEstimate, Grid, StoppingResult, Work
from freeboundary.problems.stopping import StoppingProblem

REACH = 10
"""The payoff is kept to this many times the start's size on each side."""


def solve_expired(problem: StoppingProblem) -> StoppingResult:
    (first, last), t = problem.starts, np.zeros(1)
    reach = REACH * (max(abs(first), abs(last)) or 1)
    x = np.unique(np.clip([first - reach, first, last, last + reach], *problem.domain))
    payoff = partial(problem.evaluate, "payoff")
    size = np.abs(payoff(t[None], np.array([problem.starts]))).max()
    table, _ = tabulate(lambda t, x: payoff(t, x) + np.zeros(x.shape), 0, 0, x, size)
    return StoppingResult(
        value=table,
        intervals=partial(_everywhere, problem.domain),
        grid=partial(Grid, t, x[None], table.row(0, x)[None], np.ones((1, x.size), bool)),
        solved_range=(x.item(0), x.item(-1)),
        meshed_range=(x.item(0), x.item(-1)),
        searched_range=problem.domain,
        dates=(),
        last_time=0,
        pace=0,
        floor=0,
        estimate=partial(ErrorEstimate, 0.0, 0.0),
        work=Work(),
    )


def _everywhere(domain: tuple[float, float], t: Floats, opposed: bool) -> Floats:
    return np.full((t.size, 2), np.nan if opposed else domain)
