"""A problem's scales, and where to cut its domain."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from freeboundary._ext.survey import distances, reach
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.ends import End, own_end
from freeboundary.methods.finite_difference.stopping.probe import Probe, unit_of

SOLVED_DEPTH = 12.5
"""The solved range is what the process reaches with a discounted chance of exp(-12.5): five deviations."""
MARGIN_DEPTH = 7
REMOTE_DEPTH = 30
FARTHEST_SOLVED = 1e7


@dataclass(frozen=True)
class Survey:
    probe: Probe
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
    def varying(self) -> tuple[str, ...]:
        return self.probe.varying

    def distance(self, x: Floats) -> Floats:
        return np.asarray(np.interp(x, self.x, self.y))


def survey(probe: Probe, effort: int) -> Survey:
    """Each step up in `effort` moves the cuts and any stand-in horizon further out."""
    problem, x, varying = probe.problem, probe.x, probe.varying
    horizon, pace = probe.time_scales(effort)
    rows = int((probe.t <= horizon).sum()) if varying else 1
    volatility, drift, discount, _, payoff = (field[:rows] for field in probe.fields.values())
    variance = volatility * volatility
    y, spread, pretended = _deviations(
        probe, _mean(variance, probe.t, pace), _mean(np.abs(drift), probe.t, pace), pace
    )
    killing = _extreme(discount, np.minimum)
    known = (
        x,
        _extreme(variance, np.maximum) + pretended,
        killing,
        _extreme(np.abs(payoff), np.maximum),
        horizon,
    )
    ends, spans, remote = [], [], not varying and math.isfinite(horizon)
    for side, origin in enumerate(probe.start):
        tip, end, step = side * (x.size - 1), problem.domain[side], 1 - 2 * side
        outwards = partial(reach, *known, _extreme(drift, np.maximum if side else np.minimum), tip)
        solved = outwards(origin, SOLVED_DEPTH)
        cut = outwards(solved, MARGIN_DEPTH * 2**effort)
        if math.isfinite(end) and abs(y[tip] - y[cut]) <= abs(y[cut] - y[origin]) / 4:
            solved_to = end if abs(y[tip] - y[solved]) <= abs(y[solved] - y[origin]) else x[solved]
            ends.append(own_end(end, solved_to, x[::step], variance[0, ::step], step * drift[0, ::step]))
            cut = tip
        else:
            # The cut needs room beyond the solved range, even if the chance of getting there never falls.
            room = min(
                abs(x[solved] - x[origin]) / (4 if solved == cut else 1), FARTHEST_SOLVED * unit_of(problem)
            )
            ends.append(End(x[cut], x[cut], x[origin] - step * room, cut=True))
            remote = (
                remote and step * (outwards(origin, REMOTE_DEPTH) - cut) >= 0 and cut not in (tip, solved)
            )
        spans.append(cut)
    kept = slice(spans[0], spans[1] + 1)
    probe.require_finite(rows, kept)
    states = x[kept].copy()
    states[0], states[-1] = ends[0].x, ends[1].x
    start, growth = (0.0, float(y[probe.start[1]])), max(-killing[kept].min(), 0)
    return Survey(
        probe,
        states,
        y[kept],
        start,
        spread,
        (ends[0], ends[1]),
        horizon,
        pace,
        effort,
        remote,
        pretended > 0,
        growth,
    )


def _extreme(field: Floats, pick: np.ufunc) -> Floats:
    return np.asarray(field[0] if len(field) == 1 else pick.reduce(field))


def _mean(field: Floats, t: Floats, pace: float) -> Floats:
    """Over the times up to `pace`."""
    if len(field) == 1:
        return np.asarray(field[0])
    weights = np.diff(np.minimum(t[: len(field), 0], pace), append=pace) / pace
    return np.asarray(weights[weights > 0] @ field[weights > 0])


def _deviations(probe: Probe, variance: Floats, speed: Floats, pace: float) -> tuple[Floats, float, float]:
    """The distances y, the deviation at the start, and any variance to pretend to so that this leaves room."""
    x, (first, last) = probe.x, probe.start
    noise = max(variance[first], variance[last]) * pace
    travel = max(speed[first], speed[last]) * pace
    if travel**2 > 100 * noise:  # A drift that is singular at the start soon weakens.
        travel = min(travel, np.nanmin(np.maximum(speed * pace, np.abs(x - x[first]))[first:]) * 10)
    least = travel / 10 if travel or noise else 1e-3 * unit_of(probe.problem)
    pretended = max(least**2 - noise, 0) / pace
    spread = max(math.sqrt(noise), least)
    return distances(x, variance + pretended, speed, pace, spread + travel, first, last), spread, pretended
