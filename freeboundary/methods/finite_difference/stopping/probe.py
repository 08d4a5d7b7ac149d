"""A problem's coefficients on a ladder of states, from very near its start to very far away."""

import math
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.problems.stopping import COEFFICIENTS, StoppingProblem, require_finite

# Rungs in log(1 + distance): geometric near the origin, then even, out to a factor of 1e26.
_RUNGS = np.concatenate(
    [np.geomspace(1e-13, 1e-4, 30)[:-1], np.geomspace(1e-4, 1, 50)[:-1], np.arange(1, 60, 0.25)]
)
_OUTWARD, _INWARD = np.expm1(_RUNGS), np.exp(-_RUNGS)
_FINITE_TIMES = np.concatenate([[0], 2.0 ** np.arange(-20, -5), np.arange(1, 33) / 32])[:, None]
_ENDLESS_TIMES = np.append(0, 2.0 ** np.arange(-30, 40, 0.5))[:, None]


class Probe(NamedTuple):
    """Far from the start, the `fields` may hold anything, NaN included."""

    problem: StoppingProblem
    t: Floats
    """A column of times. Only the payoff has a row at a finite horizon."""
    x: Floats
    start: tuple[int, int]
    """The indices of its two ends."""
    fields: dict[str, Floats]
    """Each has one row unless it depends on time."""
    varying: tuple[str, ...]
    """The coefficients that do."""

    @classmethod
    def of(cls, problem: StoppingProblem) -> "Probe":
        x = _rungs(problem)
        first, last = (min(int(x.searchsorted(end)), x.size - 1) for end in problem.starts)
        finite = math.isfinite(problem.horizon)
        t = problem.horizon * _FINITE_TIMES if finite else _ENDLESS_TIMES
        fields = {}
        for name in COEFFICIENTS:
            field = problem.sample(name, t if name == "payoff" else t[:-1], x[None])
            if len(field) > 1 and not finite and _is_steady(problem, name, field, t, x):
                field = field[:1]
            fields[name] = field if field.shape[1] > 1 else field.repeat(x.size, 1)
        return cls(
            problem, t, x, (first, last), fields, tuple(name for name in fields if len(fields[name]) > 1)
        )

    def time_scales(self, effort: int) -> tuple[float, float]:
        """The horizon to solve to, and the time over which the problem changes."""
        problem, x, t, (first, last) = self.problem, self.x, self.t[:, 0], self.start
        unit = min(unit_of(problem), problem.domain[1] - problem.domain[0])
        pace, woken = problem.horizon, 0.0
        for name in self.varying:
            near = np.nan_to_num(self.fields[name][:, np.abs(x - np.clip(x, x[first], x[last])) <= unit / 2])
            change, size = np.abs(near - near[0]).max(1), np.abs(near[0]).max()
            woken = max(woken, t[np.argmax(change > 0)])
            if size and change.max() > size / 2:
                pace = min(pace, 4 * t[np.argmax(change > size / 2)])
        if math.isfinite(problem.horizon):
            return problem.horizon, pace
        # Look a little way from the start, which may itself be a singular point.
        middle = (x[first] + x[last]) / 2
        beside = x.searchsorted(middle + math.copysign(unit / 4, x[-1] + x[0] - 2 * middle))
        volatility, drift, discount = (abs(self.fields[name][0, beside]) for name in COEFFICIENTS[:3])
        rate = discount or (volatility / unit) ** 2 + drift / unit
        pace = min(pace, 1 / rate if rate > 0 else 1.0)
        return max(128 * pace, 16 * woken) * 64**effort if self.varying else math.inf, pace

    def require_finite(self, rows: int, columns: slice) -> None:
        for name, field in self.fields.items():
            if callable(getattr(self.problem, name)):
                part = field[:rows, columns]
                require_finite(name, part, self.t[: len(part)], self.x[columns])


def unit_of(problem: StoppingProblem) -> float:
    return max(map(abs, problem.starts)) or 1.0


def _rungs(problem: StoppingProblem) -> Floats:
    """Rising states strictly inside the domain."""
    (low, high), (a, b) = problem.domain, problem.starts

    def towards(origin: float, end: float) -> Floats:
        if math.isinf(end):
            return np.asarray(origin + math.copysign(unit_of(problem), end) * _OUTWARD)
        gaps = (origin - end) * _INWARD
        return np.asarray(end + gaps[np.abs(gaps) > 1e-13 * abs(end)])

    within = [towards((a + b) / 2, a), np.linspace(a, b, 65), towards((a + b) / 2, b)] if a < b else []
    x = np.concatenate([[low], towards(a, low)[::-1], [a], *within, towards(b, high), [high]])
    x.sort(kind="stable")
    return np.asarray(x[1:][x[1:] > x[:-1]][:-1])


def _is_steady(problem: StoppingProblem, name: str, field: Floats, t: Floats, x: Floats) -> bool:
    """Whether a coefficient only seems to depend on time, like 0 * t. A jump may move between rungs."""
    finer = np.interp(np.arange(0, x.size - 1, 1 / 32), np.arange(x.size), x)
    samples = field, problem.sample(name, t[::10], finer[None])
    return all(((sample == sample[0]) | np.isnan(sample[0])).all() for sample in samples)
