"""Tables of a problem's functions, checked against dense samples so that no narrow feature is missed."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from _freeboundary.engine.equation import EndKind
from _freeboundary.numerics.table import Table
from _freeboundary.numerics.tabulate import TooRough, tabulate
from freeboundary.arrays import Floats, Records
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.methods.finite_difference.stopping.structure import Structure
from freeboundary.methods.finite_difference.stopping.survey import Survey
from freeboundary.problems.dates import SAME_TIME
from freeboundary.problems.stopping import OBJECTIVE

CHECKED_STATES = 1400
"""Over the solved range, these are less than a hundredth of a deviation apart."""
CHECKED_TIMES = 33
MISSED = 1e-9
"""A table has missed something if a sample is off by this share of the function's size, beyond its noise."""
NESTED_NOISE = 0.01
"""Another solution's value is smooth to this share of its own `tol`."""
MOST_CHECKS = 4
PANEL_RUNGS = 8
"""The first panels span this many rungs, a factor of about 7."""
Function = Callable[[Floats, Floats], Floats]


class Tables(NamedTuple):
    """Those of one stretch, for a value that is maximised."""

    volatility: Table
    drift: Table
    discount: Table
    running: Table
    payoff: Table | None
    """None while one may not stop."""
    opponent: Table | None = None
    jump: Table | None = None
    low_payoff: Table | None = None
    high_payoff: Table | None = None


@cache
def _constant(value: float) -> Table:
    return tabulate(lambda t, x: np.full(x.shape, float(value)), 0, 0, np.array([-1.0, 1.0]), 1)[0]


class Tabulator:
    """Makes each table once. `hidden` gathers the dates that the tables show to be missing."""

    def __init__(self, probe: Probe, survey: Survey, structure: Structure) -> None:
        self.problem, self.probe, self.survey, self.structure = probe.problem, probe, survey, structure
        self.hidden: list[float] = []
        self._made: dict[object, tuple[Table, float]] = {}
        x, (low, high) = survey.x, survey.solved
        first, last = self.problem.starts
        bottom, top = self.problem.domain
        far = (first - x > 0.6 * min(probe.unit, first - bottom)) | (
            x - last > 0.6 * min(probe.unit, top - last)
        )
        joints = np.concatenate([x[far][PANEL_RUNGS // 2 : -PANEL_RUNGS // 2 : PANEL_RUNGS], [first, last]])
        self._joints = np.unique([x[0], *joints[(x[1] < joints) & (joints < x[-2])], x[-1]])
        y_low, y_high = np.interp([low, high], x, survey.y)
        share = np.linspace(np.arcsinh(y_low / 5), np.arcsinh(y_high / 5), CHECKED_STATES + 2)[1:-1]
        self._checked = np.interp(5 * np.sinh(share), survey.y, x)
        self._compared = np.union1d(self._checked[::4], (x[1:] + x[:-1]) / 2)

    def between(self, start: float, end: float, may_stop: bool) -> Tables:
        def table(name: str) -> Table:
            return self._coefficient(name, start, end)

        low, high = (
            self._at_end(side, start, end) if self.survey.ends[side].kind == EndKind.ABSORBING else None
            for side in (0, 1)
        )
        tables = Tables(
            volatility=table("volatility"),
            drift=table("drift"),
            discount=table("discount"),
            running=table("running"),
            payoff=table("payoff") if may_stop else None,
            opponent=None if self.problem.opponent is None else table("opponent"),
            low_payoff=low,
            high_payoff=high,
        )
        return self._ordered(tables, start, start if end == math.inf else end)

    def at_date(self, t: float, may_stop: bool, jumps: bool = False) -> Tables:
        zero = _constant(0)
        tables = Tables(
            zero, zero, zero, zero,
            payoff=self._coefficient("payoff", t, t) if may_stop else None,
            opponent=None if self.problem.opponent is None else self._coefficient("opponent", t, t),
            jump=self._jump(t) if jumps else None,
        )  # fmt: skip
        return self._ordered(tables, t, t)

    def _ordered(self, tables: Tables, start: float, end: float) -> Tables:
        """The same tables, unless the two players' prices cross."""
        if tables.payoff and tables.opponent:
            for t in np.unique(np.linspace(start, end, CHECKED_TIMES)).tolist():
                payoff, opponent = tables.payoff.row(t, self._checked), tables.opponent.row(t, self._checked)
                wrong = payoff - opponent > MISSED * (np.abs(payoff) + self._typical("payoff", t))
                if wrong.any():
                    side, fix = ("above", "at most") if self.problem.minimize else ("below", "at least")
                    raise ValueError(
                        f"opponent is {side} the payoff at t={t:g}, x={self._checked[wrong][0]:g}; "
                        f"make it {fix} the payoff wherever both may stop"
                    )
        return tables

    def agree(self, one: Tables, other: Tables, t: float) -> bool:
        """Whether the obstacles are the same at time t."""
        for name, a, b in ("payoff", one.payoff, other.payoff), ("opponent", one.opponent, other.opponent):
            if a is not b:
                if a is None or b is None:
                    return False
                first, second = a.row(t, self._compared), b.row(t, self._compared)
                size = np.abs(first) + self._typical(name, 0.9 * t) + 1e-3 * self._typical(name, 0)
                if (np.abs(first - second) > (MISSED + self._roughness(name) / NESTED_NOISE) * size).any():
                    return False
        return True

    def significant_panels(self) -> Iterator[Records]:
        """Those in the solved range that are not negligible. If far states matter, all that loom large."""
        low, high = self.survey.solved
        beyond = 1.0 if math.isinf(self.problem.horizon) or self.survey.excess_growth else math.inf
        for table, typical in self._made.values():
            panels = table.panels()
            solved = (panels["high"] > low) & (panels["low"] < high)
            # Another solution's thin layers beside its dates leave no trace in the source.
            lasting = panels["end"] - panels["start"] >= (0.1 * self.probe.pace if self.probe.nested else 0)
            yield panels[
                (lasting | table.steady) & (panels["size"] > np.where(solved, 1e-6, beyond) * typical)
            ]

    def noise(self) -> float:
        """Each panel's noise counts in proportion to its share of the states and times near the start."""
        low, high = self.survey.around_start(np.array([-1.0, 1.0]))
        total = 0.0
        for table, typical in self._made.values():
            panels = table.panels()
            overlap = (np.minimum(panels["high"], high) - np.maximum(panels["low"], low)).clip(0) / (
                high - low
            )
            duration = (
                1
                if table.steady
                else (panels["end"] - panels["start"]) / (panels["end"][-1] - panels["start"][0])
            )
            total = max(
                total,
                float((panels["noise"] / np.maximum(panels["size"], typical) * overlap * duration).sum()),
            )
        return total

    def _coefficient(self, name: str, start: float, end: float) -> Table:
        value, sign = getattr(self.problem, name), self.problem.sign if name in OBJECTIVE else 1
        if not callable(value):
            return _constant(sign * value)
        if name not in self.probe.varying:
            start = end = self.probe.times(name, np.zeros(1)).item()
        return self._table(name, name, lambda t, x: sign * self.problem.evaluate(name, t, x), start, end)

    def _at_end(self, side: int, start: float, end: float) -> Table:
        state, sign = np.full((1, 1), self.problem.domain[side]), self.problem.sign
        if "payoff" not in self.probe.varying:
            return _constant(sign * self.problem.evaluate("payoff", np.zeros((1, 1)), state).item())

        def payoff(t: Floats, x: Floats) -> Floats:
            return sign * self.problem.evaluate("payoff", t, state)

        return self._fit("payoff", payoff, start, end, np.array([-1.0, 1.0]), 0)

    def _jump(self, t: float) -> Table:
        low, high = self.problem.domain

        def jump(_: Floats, x: Floats) -> Floats:
            after = self.problem.jump(t, x)
            wrong = ~((low <= after) & (after <= high))
            if (
                reached := wrong
                & (np.isnan(after) | ((self.survey.solved[0] <= x) & (x <= self.survey.solved[1])))
            ).any():
                raise ValueError(
                    f"jumps[{t:g}] takes x={x[reached][-1]:g} to {after[reached][-1]:g}, outside "
                    f"domain={(low, high)}; keep it inside, as np.maximum(x - dividend, 0) does"
                )
            return after.clip(low, high)

        assert self.problem.jumps
        return self._table(id(self.problem.jumps[t]), f"jumps[{t:g}]", jump, 0, 0)

    def _table(self, key: object, name: str, function: Function, start: float, end: float) -> Table:
        if (key, start, end) not in self._made:
            typical = self._typical(name, start)
            self._made[key, start, end] = self._checked_fit(name, function, start, end, typical), typical
        return self._made[key, start, end][0]

    def _typical(self, name: str, t: float) -> float:
        return self.survey.typical(self.probe, name, t)

    def _roughness(self, name: str) -> float:
        """The share of a function that is known to be noise."""
        return NESTED_NOISE * self.probe.nested[name].tol if name in self.probe.nested else 0

    def _checked_fit(self, name: str, function: Function, start: float, end: float, typical: float) -> Table:
        t, x, joints = (
            (start + end) / 2 if end < math.inf else start + self.probe.pace,
            self._checked,
            self._joints,
        )
        values = np.broadcast_to(function(np.full((1, 1), t), x[None]), (1, x.size))[0]
        for _ in range(MOST_CHECKS):
            table = self._fit(name, function, start, end, joints, typical)
            runs = misses(values, table.row(t, x), table, typical, self._roughness(name) / NESTED_NOISE)
            if not runs:
                break
            joints = np.union1d(joints, [x[worst] for _, worst, _ in runs])
        scan = self.structure.scans.get(name)
        if scan and start < end < math.inf:
            within = slice(*scan.t.searchsorted([start + 1e-9 * end, end * (1 - 1e-9)]))
            times = scan.t[within]
            for state, seen in zip(scan.x, scan.values[:, within] if times.size else (), strict=False):
                for first, _, last in misses(
                    seen * (self.problem.sign if name in OBJECTIVE else 1),
                    table.column(times, state),
                    table,
                    typical,
                ):
                    self.hidden += times[max(first - 1, 0)], times[min(last + 1, times.size - 1)]
        return table

    def _fit(
        self, name: str, function: Function, start: float, end: float, joints: Floats, typical: float
    ) -> Table:
        if end == math.inf:  # Nothing changes any more.
            start = end = 2 * start + self.probe.pace
        elif start < end:
            # A date stands for others within rounding of it. A singular coefficient needs the very horizon.
            margin = min(
                2 * SAME_TIME * (end if math.isinf(self.problem.horizon) else self.problem.horizon),
                (end - start) / 4,
            )
            start, end = (
                start + min(margin, 2 * SAME_TIME * max(start, self.probe.pace)),
                end - margin * (end < self.problem.horizon or name == "payoff"),
            )
        rough = self._roughness(name)
        try:
            table, leaps = tabulate(
                lambda t, x: _filled(function(t, x), x), start, end, joints, typical, rough
            )
        except TooRough as error:
            t, x = error.args
            raise ValueError(
                f"{name} is too rough near t={t:g}, x={x:g}: it is random, or has too many corners or "
                "swings; give one that is smooth between fewer breaks"
            ) from None
        for leap in leaps:
            before, after = (table.row(leap * (1 + side * 1e-11), self._compared) for side in (-1, 1))
            if (
                start < leap * (1 - 1e-9)
                and leap * (1 + 1e-9) < end
                and np.median(np.abs(after - before)[after != before][:99] if (after != before).any() else 0)
                > (1e-7 + rough / NESTED_NOISE) * typical
            ):
                self.hidden.append(leap)
        return table


def _filled(values: Floats, x: Floats) -> Floats:
    return values if values.shape == x.shape else values + np.zeros(x.shape)


def misses(
    values: Floats, fitted: Floats, table: Table, typical: float, slack: float = 0
) -> list[tuple[int, int, int]]:
    """The first, worst and last index of each run of samples that a table does not follow."""
    error, size = np.abs(values - fitted), np.abs(values) + max(typical, 1e-3 * np.abs(values).max())
    if not (error > MISSED * size).any():
        return []
    panels = table.panels()
    noise = np.minimum(panels["noise"] / np.maximum(panels["size"], typical), 1e-5).max()
    missed = np.flatnonzero(error > (MISSED + slack) * size + 8 * noise * size.max())
    runs = np.split(missed, np.flatnonzero(np.diff(missed) > 8) + 1) if missed.size else []
    return [(run[0], run[error[run].argmax()], run[-1]) for run in runs]
