"""A sequence of marches on grids that double, shaped by one pilot."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from _freeboundary.engine.clock import Clock
from _freeboundary.engine.equation import Equation
from _freeboundary.engine.lcp import Tridiagonal
from _freeboundary.engine.level import Level
from _freeboundary.engine.limit import Limit
from _freeboundary.engine.march import March
from _freeboundary.numerics.spline import Spline
from freeboundary.arrays import Floats
from freeboundary.engine.schemes import Scheme
from freeboundary.methods.results import Work
from freeboundary.numerics import richardson

PILOT = 2
"""The pilot is this many times as fine as the coarsest level."""
STEPS_WITH_EDGES = 16
"""The fewest steps, on the coarsest level, that follow an edge over the promised part of a stretch."""
STEP_GROWTH = 0.12
"""By how much one step of a warped clock's pilot may differ from the next."""
MOST_CELLS = 50_000
MOST_FAILURES = 5
"""If so many grids cannot hold the solution, the cause is not that they are coarse."""
KNOT_STEPS = 4
"""The pilot's steps between the knots of a warp."""


class Stretch(NamedTuple):
    """The time between two dates or, if its clock has no length, one date."""

    equation: Equation
    clock: Clock
    seamless: bool = False
    """Whether the gain carries over unchanged from the later stretch."""

    @property
    def marched(self) -> bool:
        """Whether it has steps to refine: a date has none, nor has a stationary solution."""
        return self.clock.start < self.clock.end < math.inf


@dataclass
class Marcher:
    """Solves the stretches, latest first, with at least `cells` in each waiting span."""

    stretches: list[Stretch]
    cells: int
    scheme: Scheme
    lcp: Tridiagonal
    accuracy: float
    """What a misfit of the mesh may cost a boundary, as a share of its layer."""
    typical: float = 0.0
    """A size of the value, by which ties are judged."""
    by_split: dict[int, Level | None] = field(default_factory=dict)
    balances_left: int = 2
    solved: list[Level] = field(default_factory=list)

    def solve(self, cells: int, steps: Sequence[int]) -> Level | None:
        """None if the grid is too coarse to hold the solution."""
        march = self._march(cells)
        return march.level if march.run(self.stretches, list(steps)) else None

    def steps(self, split: int) -> list[int]:
        return [stretch.clock.steps * (split if stretch.marched else 1) for stretch in self.stretches]

    def run_pilot(self) -> tuple[Limit | None, list[bool]]:
        """Fit the clocks to the solution. Return that solution, and which cuts it found undecided."""
        march = self._march(PILOT * self.cells)
        fractions: list[list[float] | None] = []
        if not march.run(self.stretches, self.steps(PILOT), fractions):
            return None, march.undecided
        rough, edged = self.limit([march.level]), march.level.stretches_with_edges()
        shaped = [
            _reshaped(stretch, taken, index in edged)
            for index, (stretch, taken) in enumerate(zip(self.stretches, fractions, strict=True))
        ]
        if all(new is old for new, old in zip(shaped, self.stretches, strict=True)):
            self.by_split[PILOT] = march.level
        self.stretches = shaped
        return rough, march.undecided

    def levels(self, most_node_steps: int) -> Iterator[Level | None]:
        """Up to the largest that is affordable. Each is solved once, however often this is called."""
        split, spans = 1, 1
        while split <= 2 * PILOT or sum(self.steps(split)) * split * self.cells * spans <= most_node_steps:
            if split not in self.by_split:
                self.by_split[split] = self.solve(split * self.cells, self.steps(split))
            yield (level := self.by_split[split])
            split, spans = 2 * split, max(level.widest // level.cells, 1) if level else spans
            if split * self.cells > MOST_CELLS or list(self.by_split.values()).count(None) >= MOST_FAILURES:
                return

    def enlarge(self, in_space: int, in_time: int) -> None:
        """Multiply the coarsest level's sizes."""
        self.cells, self.by_split = self.cells * in_space, {}
        self.stretches = [
            stretch._replace(clock=stretch.clock.with_steps(stretch.clock.steps * in_time))
            if stretch.marched
            else stretch
            for stretch in self.stretches
        ]

    def limit(self, levels: Sequence[Level]) -> Limit:
        powers = self.scheme.powers
        clocks = [stretch.clock for stretch in self.stretches]
        return Limit(list(levels[-len(powers) - 1 :]), clocks, _weights(powers))

    def work(self, finest: Level) -> Work:
        steps = sum(level.steps for level in self.solved)
        return Work(
            finest.widest, finest.steps, len(self.solved), steps, self.lcp.direct_solves, self.lcp.sweeps
        )

    def _march(self, cells: int) -> March:
        march = March(cells, self.scheme, self.lcp, self.accuracy, self.typical)
        self.solved.append(march.level)
        return march


@cache
def _weights(powers: tuple[int, ...]) -> Floats:
    table = np.zeros((len(powers) + 1, len(powers) + 1))
    for depth, row in enumerate(table):
        row[: depth + 1] = richardson.weights(powers[:depth])[::-1]
    return table


def _reshaped(stretch: Stretch, fractions: list[float] | None, has_edges: bool) -> Stretch:
    clock = stretch.clock
    if has_edges and stretch.marched and clock.steps < STEPS_WITH_EDGES:
        clock = clock.with_steps(STEPS_WITH_EDGES)
    if fractions:
        ends = np.array([0, *fractions])
        clock = warped(clock, ends, np.minimum(np.diff(ends), 1 / (PILOT * STEPS_WITH_EDGES)))
    return stretch if clock is stretch.clock else stretch._replace(clock=clock)


def warped(clock: Clock, ends: Floats, lengths: Floats) -> Clock:
    """A smooth clock on which the pilot's steps between `ends` are no longer than `lengths`.

    Both are in unwarped fractions. Equal steps were asked for as such, so they stay.
    """
    if clock.grading == 1:
        return clock
    spacing = KNOT_STEPS * np.minimum(np.append(lengths[0], lengths), np.append(lengths, lengths[-1]))
    warp = Spline(ends, spacing, KNOT_STEPS * STEP_GROWTH)
    steps = math.ceil((warp.high - warp.low) * KNOT_STEPS / PILOT)
    return clock.with_steps(steps, warp)
