"""An extrapolated solution's error, from how fast it is seen to converge, and refining until it is small."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from _freeboundary.engine.level import Level
from _freeboundary.engine.limit import Limit
from freeboundary.arrays import Floats
from freeboundary.engine.levels import Marcher
from freeboundary.methods.results import ErrorEstimate
from freeboundary.numerics.refinement import refine

MOST_NODE_STEPS = 600_000_000
SLOWEST = 1 + 1 / 30
"""Changes that do not fall are taken to fall by this ratio, so they pass only far below the tolerance."""
UNCONVERGED = 0.01
"""An error beyond this shows that the coarsest level has not begun to converge, and would spoil the limit."""
FAR_FROM_DONE = 200
"""An error of this many times the tolerance needs several more levels, so their shape is worth a check."""
TRUSTED = 0.6
"""Sets the most that changes are taken to fall by: 3 at second order, where they should fall by 4."""
MOST_DOUBLINGS = 3
"""Of the cells or the steps, in one change of shape."""
FASTEST = 32
"""A change that falls by more than this ratio is taken for luck."""


class Readings(NamedTuple):
    """Numbers that `tol` bounds: a row for each of some solutions, and the units of their errors."""

    numbers: Floats
    """NaN where a solution has no such number."""
    units: Floats | float
    doubts: Floats | float = 0.0
    """What rounding may add to the error, which no refinement removes."""


class Gauge(Protocol):
    """What is promised for one kind of problem. The best of the `limits` comes last."""

    def values(self, limits: Sequence[Limit]) -> list[Readings]:
        """The first is the one whose error is reported."""

    def boundaries(self, limits: Sequence[Limit]) -> Readings: ...


class Assessment(NamedTuple):
    limit: Limit
    estimate: ErrorEstimate
    worst: float
    """The largest of all the errors, in the units of `tol`."""


def converge(
    marcher: Marcher, gauge: Gauge, tol: float, most_node_steps: int = MOST_NODE_STEPS
) -> Assessment:
    return refine(
        _assessments(marcher, gauge, tol, most_node_steps),
        lambda found: found.worst,
        tol,
        "finite differences",
    )


def _assessments(marcher: Marcher, gauge: Gauge, tol: float, most_node_steps: int) -> Iterator[Assessment]:
    run: list[Level] = []
    for level in marcher.levels(most_node_steps):
        run = [*run, level] if level else []
        if len(run) < 3:
            continue
        found = _assess(marcher, gauge, run, tol)
        if found.worst > UNCONVERGED and len(run) > 3:
            del run[0]
            found = _assess(marcher, gauge, run, tol)
        yield found
        if found.worst > FAR_FROM_DONE * tol and _rebalance(marcher, gauge, *run[-2:]):
            yield from _assessments(marcher, gauge, tol, most_node_steps)
            return


def _assess(marcher: Marcher, gauge: Gauge, run: list[Level], tol: float) -> Assessment:
    limits, order = [marcher.limit(run[: len(run) - back]) for back in (2, 1, 0)], marcher.scheme.powers[0]
    worst, boundary = _error(gauge.boundaries(limits), order, tol)
    # The boundaries are usually the last to converge.
    values = [_error(each, order, tol)[0] for each in gauge.values(limits)] if worst <= tol else [worst]
    return Assessment(limits[-1], ErrorEstimate(values[0], boundary), max(worst, *values))


def _rebalance(marcher: Marcher, gauge: Gauge, coarse: Level, fine: Level) -> bool:
    """Start again with more cells or more steps, if a grid between two levels shows that one lags."""
    if not marcher.balances_left or not any(stretch.marched for stretch in marcher.stretches):
        return False
    marcher.balances_left -= 1
    between = marcher.solve(fine.cells, marcher.steps(coarse.cells // marcher.cells))
    if between is None:
        return False
    limits = [marcher.limit([level]) for level in (coarse, between, fine)]
    in_space, in_time = np.max(
        [
            np.nan_to_num(changes(readings) / readings.units, posinf=0).max(axis=1, initial=1e-300)
            for readings in (gauge.boundaries(limits), *gauge.values(limits))
        ],
        axis=0,
    )
    doublings = int(
        np.clip(np.log2(in_space / in_time) / marcher.scheme.powers[0], -MOST_DOUBLINGS, MOST_DOUBLINGS)
    )
    if doublings:
        marcher.enlarge(2 ** max(doublings, 0), 2 ** max(-doublings, 0))
    return doublings != 0


def _error(readings: Readings, order: int, tol: float) -> tuple[float, float]:
    """The error of the last of three rows, in units and as it is.

    If the changes go on falling by the ratio that was seen, the rest of them sum to this. No more is assumed
    than the scheme's own order, which is what remains where extrapolation has nothing smooth to work on.
    """
    before, last = changes(readings)
    excess = np.array([before, last]) / np.maximum(readings.units, readings.doubts / tol)
    earlier, latest = excess.max(axis=1, initial=0).tolist()
    if not latest < math.inf:
        return math.inf, math.inf
    factor = 1 / (min(max(earlier / latest if latest else math.inf, SLOWEST), TRUSTED * (1 + 2**order)) - 1)
    luck = max(earlier / FASTEST / latest, 1) if latest and earlier < math.inf else 1
    return factor * luck * latest, float((factor * luck * last + readings.doubts).max(initial=0))


def changes(readings: Readings) -> Floats:
    """From each row to the next: infinite where only one of the two has a number."""
    numbers = readings.numbers
    absent = np.isnan(numbers)
    return np.where(absent[1:] != absent[:-1], np.inf, np.fmax(np.abs(numbers[1:] - numbers[:-1]), 0))


def distance(gauge: Gauge, limit: Limit, better: Limit) -> ErrorEstimate:
    """The errors of one solution if another were exact. Boundaries that only one has do not count."""
    values, gaps = gauge.values([limit, better])[0], changes(gauge.boundaries([limit, better]))
    return ErrorEstimate(
        float((changes(values) / values.units).max()), float(gaps[gaps < np.inf].max(initial=0))
    )
