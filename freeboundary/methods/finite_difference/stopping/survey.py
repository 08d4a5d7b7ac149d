"""A problem's scales, and where to cut its domain."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from _freeboundary.engine.survey import Ladder, distances
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.ends import End, own_end
from freeboundary.methods.finite_difference.stopping.probe import Probe, unit_of

SOLVED_DEPTH = 12.5
"""The solved range is what the process reaches with a discounted chance of exp(-12.5): five deviations."""
MARGIN_DEPTH = 16
"""The cut lies this much deeper, so that it leaves no trace at the ends of the solved range."""
REMOTE_DEPTH = 30
FARTHEST_SOLVED = 1e7


class Survey(NamedTuple):
    ladder: Ladder
    varying: tuple[str, ...]
    """The coefficients that depend on time."""
    x: Floats
    y: Floats
    """The distance from the start to each x, in deviations of the process over the time `pace`."""
    start: tuple[float, float]
    """The start's two ends in y."""
    spread: float
    """One deviation at the start, in x."""
    ends: tuple[End, End]
    horizon: float
    """The problem's own or a stand-in. It is infinite only if nothing depends on time."""
    pace: float
    """The time over which the problem changes."""
    effort: int
    remote: bool
    """Whether the chance of reaching a cut is known to be below exp(-REMOTE_DEPTH)."""
    swamped: bool
    """Whether the drift carries the process much further than the noise does."""
    growth: float
    """The size of the most negative discount rate."""

    @property
    def stationary(self) -> bool:
        return self.horizon == math.inf

    def distance(self, x: Floats) -> Floats:
        return np.asarray(np.interp(x, self.x, self.y))


class _Side(NamedTuple):
    end: End
    rung: int
    remote: bool


def survey(probe: Probe, effort: int) -> Survey:
    """Each step up in `effort` moves the cuts and any stand-in horizon further out."""
    horizon, pace = probe.time_scales(effort)
    rows = min(int((probe.t <= horizon).sum()), len(probe.t) - 1) if probe.varying else 1
    ladder = Ladder(probe.t[:rows, 0], probe.x, *probe.fields.values())
    y, spread, pretended = _deviations(probe, pace)
    low, high = (_side(probe, partial(ladder.reach, horizon, pretended), y, side, effort) for side in (0, 1))
    kept = slice(low.rung, high.rung + 1)
    probe.require_finite(rows, kept)
    x = probe.x[kept].copy()
    x[0], x[-1] = low.end.x, high.end.x
    return Survey(
        ladder=ladder,
        varying=probe.varying,
        x=x,
        y=y[kept],
        start=(0.0, y.item(probe.start[1])),
        spread=spread,
        ends=(low.end, high.end),
        horizon=horizon,
        pace=pace,
        effort=effort,
        remote=low.remote and high.remote and not probe.varying and math.isfinite(horizon),
        swamped=pretended > 0,
        growth=max(-float(probe.fields["discount"][:rows, kept].min()), 0),
    )


def _side(probe: Probe, reach: Callable[[int, int, float], int], y: Floats, side: int, effort: int) -> _Side:
    """The low (0) or high (1) end of the mesh: a cut, unless the domain's own end is hardly further."""
    x, origin, end, step = probe.x, probe.start[side], probe.problem.domain[side], 2 * side - 1
    solved = reach(step, origin, SOLVED_DEPTH)
    cut, tip = reach(step, solved, MARGIN_DEPTH * 1.7**effort), side * (x.size - 1)
    if math.isfinite(end) and abs(y[tip] - y[cut]) <= abs(y[cut] - y[origin]) / 4:
        solved_to = end if abs(y[tip] - y[solved]) <= abs(y[solved] - y[origin]) else x.item(solved)
        volatility, drift = (probe.fields[name][0, ::-step] for name in ("volatility", "drift"))
        return _Side(own_end(end, solved_to, x[::-step], volatility**2, -step * drift), tip, True)
    # The cut needs room beyond the solved range, even if the chance of getting there never falls.
    room = abs(x.item(solved) - x.item(origin)) / (4 if solved == cut else 1)
    solved_to = x.item(origin) + step * min(room, FARTHEST_SOLVED * unit_of(probe.problem))
    remote = cut not in (tip, solved) and step * (cut - reach(step, origin, REMOTE_DEPTH)) >= 0
    return _Side(End(x.item(cut), x.item(cut), solved_to, cut=True), cut, remote)


def _mean(field: Floats, t: Floats, pace: float) -> Floats:
    """Over the times up to `pace`."""
    if len(field) == 1:
        return np.asarray(field[0])
    weights = np.diff(np.minimum(t[: len(field), 0], pace), append=pace) / pace
    return np.asarray(weights[weights > 0] @ field[weights > 0])


def _deviations(probe: Probe, pace: float) -> tuple[Floats, float, float]:
    """The distances y, the deviation at the start, and any variance added to give that some size."""
    x, (first, last) = probe.x, probe.start
    variance = _mean(np.square(probe.fields["volatility"]), probe.t, pace)
    speed = _mean(np.abs(probe.fields["drift"]), probe.t, pace)
    noise = math.sqrt(max(variance.item(first), variance.item(last)) * pace)
    travel = max(speed.item(first), speed.item(last)) * pace
    if travel > 10 * noise:  # A drift that is singular at the start soon weakens.
        travel = min(travel, 10 * float(np.fmin.reduce(np.maximum(speed * pace, x - x[first])[first:])))
    spread = max(noise, travel / 10) or 1e-3 * unit_of(probe.problem)
    pretended = (spread - noise) * (spread + noise) / pace
    return distances(x, variance, speed, pace, pretended, spread + travel, first, last), spread, pretended
