"""A first look at a problem on a ladder of states: its scales, its ends and where to cut its domain."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from freeboundary._ext.survey import reach
from freeboundary.arrays import Floats
from freeboundary.problems.stopping import COEFFICIENTS, StoppingProblem, require_finite

# Rungs in log(1 + distance): geometric near the origin, then even, out to a factor of 1e26.
_RUNGS = np.concatenate([np.geomspace(1e-13, 1e-4, 30)[:-1], np.geomspace(1e-4, 1, 50)[:-1], np.arange(1, 60, 0.25)])
_OUTWARD, _INWARD = np.expm1(_RUNGS), np.exp(-_RUNGS)
_FINITE_TIMES = np.concatenate([[0], 2.0 ** np.arange(-20, -5), np.arange(1, 32) / 32])[:, None]
_ENDLESS_TIMES = np.append(0, 2.0 ** np.arange(-30, 40, 0.5))[:, None]

SOLVED_DEPTH = 12.5
"""The solved range is what the process reaches with a discounted chance of exp(-12.5): five deviations."""
HUGE = 1e100
FARTHEST_SOLVED = 1e7


class End(NamedTuple):
    """One end of the mesh."""

    x: float
    inside: float
    """The nearest state at which the coefficients other than the payoff may be evaluated."""
    solved: float
    """The end of the solved range."""
    cut: bool
    """Whether the domain goes on beyond it."""
    open: bool = False
    """Whether the process cannot leave here."""
    power: float = 1.0
    """The value behaves like this power of the distance to the end."""
    layer: float = math.inf
    """The width of the boundary layer that drift makes there."""


@dataclass(frozen=True)
class Survey:
    x: Floats
    y: Floats
    """The distance from the start to each x, in units of the process's spread over the time `pace`."""
    ends: tuple[End, End]
    horizon: float
    """The problem's own or a stand-in. It is infinite only if nothing depends on time."""
    pace: float
    """The time over which the problem changes."""
    varying: tuple[str, ...]
    """The coefficients that depend on time."""
    growth: float
    """The size of the most negative discount rate."""

    def distance(self, x: Floats) -> Floats:
        return np.asarray(np.interp(x, self.x, self.y))


def survey(problem: StoppingProblem, effort: int) -> Survey:
    """Each step up in `effort` moves the cuts and any stand-in horizon further out."""
    x, first, last = _ladder(problem)
    t = problem.horizon * _FINITE_TIMES if math.isfinite(problem.horizon) else _ENDLESS_TIMES
    times = dict.fromkeys(COEFFICIENTS, t)
    if math.isfinite(problem.horizon):
        times["payoff"] = np.append(t[:-1], problem.horizon)[:, None]
    fields = {name: problem.sample(name, times[name], x[None]) for name in COEFFICIENTS}
    varying = tuple(name for name, field in fields.items() if _varies(field))
    fields = {name: field if name in varying else field[:1] for name, field in fields.items()}
    horizon, pace = _time_scales(problem, fields, t[:, 0], x, first, last, effort)
    if varying:
        t = t[t[:, 0] < horizon]
        fields = {name: field[: len(t)] for name, field in fields.items()}

    variance, drift = fields["volatility"] ** 2, fields["drift"]
    spread = np.zeros(x.size) + _average(variance, t, pace) * pace
    push = np.zeros(x.size) + (0.1 * pace * _average(np.abs(drift), t, pace)) ** 2
    # Where there is next to no noise, pretend to some, so that the solved range has room around the start.
    least = max(push[first], push[last], 0 if spread[first] + spread[last] else (1e-3 * _unit(problem)) ** 2)
    pretended = max(least - max(spread[first], spread[last]), 0)
    length = np.sqrt(spread + push + pretended)
    length[first : last + 1] = np.maximum(length[first : last + 1], 1e-3 * (x[last] - x[first]))
    y = _distances(x, np.maximum(length, 1e-30 * length[first : last + 1].max()), first)

    zeros = np.zeros(x.size)
    widest, discount = zeros + variance.max(0) + pretended / pace, zeros + fields["discount"].min(0)
    sane = np.abs(fields["payoff"]).max(0) < HUGE + zeros
    ends, spans = [], []
    for side, origin in enumerate((first, last)):
        outward = zeros + (drift.max(0) if side else drift.min(0))
        limit = _last_sane(sane, origin, side)
        solved = reach(x, widest, outward, discount, horizon, origin, limit, SOLVED_DEPTH)
        cut = reach(x, widest, outward, discount, horizon, solved, limit, 7 * 3**effort)
        end, index = _end(problem, side, x, y, origin, solved, cut, zeros + variance[0], zeros + drift[0])
        ends.append(end)
        spans.append(index)
    kept = slice(spans[0], spans[1] + 1)
    for name, field in fields.items():
        require_finite(name, field[:, kept] if field.shape[1] > 1 else field, times[name][: len(field)], x[kept])
    x, y = x[kept].copy(), y[kept]
    x[0], x[-1] = ends[0].x, ends[1].x
    return Survey(x, y, (ends[0], ends[1]), horizon, pace, varying, max(-discount[kept].min(), 0))


def _unit(problem: StoppingProblem) -> float:
    return max(map(abs, problem.starts)) or 1.0


def _ladder(problem: StoppingProblem) -> tuple[Floats, int, int]:
    """Rising states strictly inside the domain, and the indices of the two ends of the start."""
    (low, high), (a, b) = problem.domain, problem.starts

    def towards(origin: float, end: float) -> Floats:
        if math.isinf(end):
            return origin + math.copysign(_unit(problem), end) * _OUTWARD
        gaps = (origin - end) * _INWARD
        return np.asarray(end + gaps[np.abs(gaps) > 1e-13 * abs(end)])

    within = [towards((a + b) / 2, a), np.linspace(a, b, 65), towards((a + b) / 2, b)] if a < b else []
    x = np.concatenate([towards(a, low)[::-1], [a], *within, towards(b, high)])
    x = np.unique(x[(low < x) & (x < high)])
    first, last = np.minimum(x.searchsorted((a, b)), x.size - 1).tolist()
    return x, first, last


def _varies(field: Floats) -> bool:
    return len(field) > 1 and not ((field == field[0]) | np.isnan(field[0])).all()


def _time_scales(
    problem: StoppingProblem, fields: dict[str, Floats], t: Floats, x: Floats, first: int, last: int, effort: int
) -> tuple[float, float]:
    """The horizon to solve to, and the pace."""
    near = np.abs(x - np.clip(x, x[first], x[last])) <= _unit(problem) / 2
    pace, woken = problem.horizon, 0.0
    for field in fields.values():
        if len(field) > 1:
            close = np.nan_to_num(field[:, near] if field.shape[1] > 1 else field)
            change, size = np.abs(close - close[0]).max(1), np.abs(close[0]).max()
            woken = max(woken, t[np.argmax(change > 0)])
            if size and change.max() > size / 2:
                pace = min(pace, 4 * t[np.argmax(change > size / 2)])
    if math.isfinite(problem.horizon):
        return problem.horizon, pace
    middle = x.searchsorted((x[first] + x[last]) / 2)
    volatility, drift, discount = (abs(fields[name][0].take(middle, mode="clip")) for name in COEFFICIENTS[:3])
    unit = min(_unit(problem), problem.domain[1] - problem.domain[0])
    rate = discount or (volatility / unit) ** 2 + drift / unit
    pace = min(pace, 1 / rate if rate > 0 else 1.0)
    if all(len(field) == 1 for field in fields.values()):
        return math.inf, pace
    return max(128 * pace, 16 * woken) * 16**effort, pace


def _average(field: Floats, t: Floats, pace: float) -> Floats:
    """The mean over the times up to `pace`."""
    if len(field) == 1:
        return np.asarray(field[0])
    weights = np.diff(np.minimum(t[:, 0], pace), append=pace) / pace
    return np.asarray(weights[weights > 0] @ field[weights > 0])


def _distances(x: Floats, length: Floats, origin: int) -> Floats:
    """Sum outwards from the origin, since the far terms can be vast."""
    steps = (x[1:] - x[:-1]) * 2 / (length[1:] + length[:-1])
    return np.concatenate([-steps[:origin][::-1].cumsum()[::-1], [0], steps[origin:].cumsum()])


def _last_sane(sane: Floats, origin: int, side: int) -> int:
    """The first index beyond `origin` with a payoff that is vast or not a number, or else the last."""
    beyond = sane[origin:] if side else sane[origin::-1]
    count = beyond.size - 1 if beyond.all() else int(beyond.argmin())
    return origin + count if side else origin - count


def _end(
    problem: StoppingProblem,
    side: int,
    x: Floats,
    y: Floats,
    origin: int,
    solved: int,
    cut: int,
    variance: Floats,
    drift: Floats,
) -> tuple[End, int]:
    """One end of the mesh and its index: a cut, unless the domain's own end is hardly further."""
    end, tip = problem.domain[side], side * (x.size - 1)
    if math.isfinite(end) and abs(y[tip] - y[cut]) <= abs(y[cut] - y[origin]) / 4:
        solved_to = end if abs(y[tip] - y[solved]) <= abs(y[solved] - y[origin]) else x[solved]
        gaps = np.abs(x - end)
        pair = [tip, int(np.abs(gaps - 100 * gaps[tip]).argmin())]
        inward = drift[pair] * (1 - 2 * side)
        # Feller's test: the process must get there in finite time, and not be repelled too strongly.
        speed = variance[pair] / gaps[pair] ** 2 + np.maximum(-inward, 0) / gaps[pair]
        repulsion = 2 * inward[0] * gaps[tip] / variance[tip]
        if speed[0] > 1.2 * speed[1] and repulsion < 1 - 1e-6:
            power, layer = 1 - max(repulsion, 0), abs(variance[tip] / drift[tip])
            return End(end, x[tip], solved_to, False, False, power, layer if layer > 1e3 * gaps[tip] else math.inf), tip
        return End(x[tip], x[tip], solved_to, cut=False, open=True), tip
    # The cut needs room beyond the solved range, even if the chance of getting there never falls.
    room = min(FARTHEST_SOLVED * _unit(problem), abs(x[cut] - x[origin]) * (0.25 if solved == cut else 1))
    solved_to = min(max(x[solved], x[origin] - room), x[origin] + room)
    return End(x[cut], x[cut], solved_to, cut=True), cut
