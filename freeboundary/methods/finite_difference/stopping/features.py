"""Where a problem is not smooth: in the state, in time and at the horizon."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.breaks import Break, find_breaks
from freeboundary.methods.finite_difference.stopping.survey import Survey
from freeboundary.problems.stopping import COEFFICIENTS, StoppingProblem

NOW = np.zeros((1, 1))
_CROWDED_AT_THE_ENDS = np.sin(np.linspace(0, np.pi / 2, 1024)[:-1]) ** 2
_SHARES = np.array([[0], [0.13], [0.37], [0.61], [0.87], [1]])


class PayoffBreaks(NamedTuple):
    first: list[Break]
    """At t = 0."""
    last: list[Break]
    """At the horizon."""
    earlier: list[Break]
    """Corners before the horizon."""
    moving: list[float]
    """Where the corners last are, if they move."""


def signed_payoff(problem: StoppingProblem, t: Floats, x: Floats) -> Floats:
    payoff = problem.evaluate("payoff", t, x)
    return -payoff if problem.minimize else payoff


def payoff_breaks(problem: StoppingProblem, survey: Survey, scan: Floats) -> PayoffBreaks:
    t = survey.horizon * _SHARES if "payoff" in survey.varying else NOW
    breaks = find_breaks(partial(signed_payoff, problem), t, scan)
    first, last = ([found for found in breaks if found.row == row] for row in (0, len(t) - 1))
    if len(t) == 1:
        return PayoffBreaks(first, last, [], [])
    places = corners_by_row(breaks, len(t))
    fullest = [row for row, corners in enumerate(places) if len(corners) == max(map(len, places))]
    latest, chosen = fullest[-1], np.array([places[row] for row in fullest])
    earlier = [found for found in breaks if found.corner and found.row == latest < len(t) - 1]
    moves = chosen.size and np.ptp(chosen, axis=0).max() > 1e-8 * min(found.width for found in breaks)
    if moves or (earlier and len(fullest) == 1):
        return PayoffBreaks(first, last, earlier, places[latest])
    return PayoffBreaks(
        first, last, [found for found in breaks if found.corner and found.row < len(t) - 1], []
    )


def corners_by_row(breaks: Sequence[Break], rows: int) -> list[list[float]]:
    places: list[list[float]] = [[] for _ in range(rows)]
    for found in breaks:
        if found.corner:
            places[found.row].append(found.at)
    return places


def coefficient_breaks(problem: StoppingProblem, scan: Floats) -> list[Break]:
    """The jumps and bends at t = 0 of all but the payoff. Their kinks do no harm."""
    grid = scan[::3].copy()
    functions = (name for name in COEFFICIENTS[:-1] if callable(getattr(problem, name)))
    seen = (found for name in functions for found in find_breaks(partial(problem.evaluate, name), NOW, grid))
    return [found for found in seen if found.kind in ("jump", "bend")]


def is_singular(problem: StoppingProblem, survey: Survey, scan: Floats) -> bool:
    """Whether a coefficient grows without bound towards the horizon."""
    t = problem.horizon * (1 - np.array([[1e-2], [1e-8]]))
    names = [name for name in survey.varying if name != "payoff" and math.isfinite(problem.horizon)]
    sizes = (np.abs(problem.evaluate(name, t, scan[None, ::16])).max(1) for name in names)
    return any(size[-1] > 3 * size[0] for size in sizes)


def pins(problem: StoppingProblem, scan: Floats) -> list[Break]:
    """The points that attract the process ever more strongly towards the horizon, as a bridge's end does."""
    left = 1e-8 * problem.horizon
    t = np.array([[problem.horizon - left]])
    volatility, drift = (
        np.zeros(scan.size) + problem.evaluate(name, t, scan[None])[0] for name in COEFFICIENTS[:2]
    )
    pull = -np.diff(drift) / np.diff(scan)
    cells = np.flatnonzero((drift[:-1] > 0) & (drift[1:] <= 0) & (pull * left > 1e-3) & (volatility[1:] != 0))
    return [
        Break(0, scan[i] + drift[i] / pull[i], "bend", abs(volatility[i + 1]) / math.sqrt(pull[i]))
        for i in cells
    ]


def breaks_in_time(problem: StoppingProblem, survey: Survey, scan: Floats) -> list[float]:
    """The jumps, and the payoff's peaks, that several states see at once, unlike those that move."""
    if not survey.varying:
        return []
    t = survey.pace * np.expm1(math.log1p(survey.horizon / survey.pace) * _CROWDED_AT_THE_ENDS)
    states = scan[scan.size // 32 :: scan.size // 16, None]
    times: list[float] = []
    for name in survey.varying:
        found = find_breaks(partial(_along_time, problem, name), states, t)
        seen = np.sort([one.at for one in found if one.kind == "jump" or (one.corner and name == "payoff")])
        times.extend(seen[1:][np.diff(seen) < 1e-9 * seen[1:]])
    times.sort()
    return [time for time, before in zip(times, [0, *times], strict=False) if time - before > 1e-8 * time]


def _along_time(problem: StoppingProblem, name: str, x: Floats, t: Floats) -> Floats:
    return np.zeros((len(x), 1)) + problem.sign * problem.evaluate(name, t, x)
