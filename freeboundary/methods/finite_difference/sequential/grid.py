"""Where the nodes and steps go, and how a pilot solve moves them to where they are needed."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.clock import Clock
from freeboundary.methods.finite_difference.sequential.window import UNRESOLVED

GUARD_CELLS = 2
# The pilot is resolved once third differences of its boundaries, in log-odds, are about this small.
ROUGHNESS = 0.004
JUMP = 1.0
STEP_GROWTH = 0.06


class Grid(NamedTuple):
    clock: Clock
    cells: int
    """From the kink to each boundary."""
    n_time: int
    crowding: Floats | None = None
    """How tightly nodes crowd, shape (at the kink or boundary, side); None spaces them evenly."""

    def scaled(self, factor: float) -> Self:
        return self._replace(cells=round(factor * self.cells), n_time=round(factor * self.n_time))

    def fractions(self) -> Floats:
        """The nodes in the signal, with the kink at 0 and the boundaries at -1 and 1."""
        # The longer the steps, the further a predicted boundary can be out.
        edge = self.cells + GUARD_CELLS + self.cells // (4 * self.n_time + 40)
        even = np.arange(-edge, edge + 1) / self.cells
        if self.crowding is None:
            return even
        inner, outer = self.crowding[:, (even > 0).astype(int)] + 1e-3
        crowded = np.tanh((inner + outer) * np.abs(even) - inner) + np.tanh(inner)
        return np.asarray(np.sign(even) * crowded / (np.tanh(inner) + np.tanh(outer)))

    def improved(self, reach: Floats, steepness: Floats, first: int) -> Self:
        """A grid that better resolves what a pilot found on this one from step `first` on, or else self.

        `reach` ends early if the pilot lost the boundaries.
        """
        if reach.shape[1] < 4:
            return self.scaled(2)
        first = min(first, reach.shape[1] - 4)
        # The log counts too, since a narrow region's width must be right as a ratio.
        shape = reach[:, first:] + 0.05 * np.log(reach[:, first:] + UNRESOLVED)
        roughness = np.abs(np.diff(shape, 3)).max(axis=0)
        if reach.shape[1] < self.n_time:
            roughness = np.append(roughness[:-1], np.inf)
        # Whatever follows a jump says nothing until the jump is resolved.
        roughest = roughness.max()
        sound = int(np.argmax(roughness > JUMP)) if roughest > JUMP else roughness.size
        seen = slice(first, first + sound + 3)
        grid = self
        if roughest > 4 * ROUGHNESS:
            shrink, known = np.ones(self.n_time), roughness[: sound + 3]
            shrink[first + 2 : first + 2 + known.size] = np.clip(np.cbrt(known / ROUGHNESS), 1, 6)
            grid = self._warped(shrink)
        # A layer that was still steepening when the pilot was lost will need more than it has shown.
        steepest = steepness[..., seen].max(axis=-1) ** (1 if reach.shape[1] == self.n_time else 1.25)
        return grid._widened(reach[:, seen].max())._crowded(steepest)

    def _widened(self, reach: float) -> Self:
        """Keep the cells of the coarsest level, a quarter of these, under one unit of log-odds."""
        cells = 16 * math.ceil(reach / 4)
        n_time = self.n_time if self.clock.warp is not None else max(self.n_time, 2 * cells)
        return self if cells <= self.cells else self._replace(cells=cells, n_time=n_time)

    def _crowded(self, steepness: Floats) -> Self:
        """Crowd the nodes where the log-odds are much steeper than on average.

        Such a stretch is short, since the log-odds are bounded, and it adjoins the kink or a boundary.
        """
        if steepness.max() < 4:
            return self
        crowding = np.arccosh(np.sqrt(np.clip(steepness / 2, 1, 1e8)))
        if self.crowding is not None:
            if (crowding < self.crowding + 0.4).all():
                return self
            crowding = np.maximum(crowding, self.crowding)
        cells = 16 * math.ceil(4 * crowding.sum(axis=0).max())
        return self._replace(cells=max(cells, self.cells), crowding=crowding)

    def _warped(self, shrink: Floats) -> Self:
        """Shrink each step by about its factor, while keeping the steps smooth enough to extrapolate."""
        ends = np.linspace(0, 1, self.n_time + 1) if self.clock.warp is None else self.clock.warp
        middles, lengths = (ends[1:] + ends[:-1]) / 2, np.diff(ends)
        wanted = _gradual(lengths / shrink, STEP_GROWTH * middles)
        counts = np.append(0, np.cumsum(lengths / wanted))
        n_time = 4 * math.ceil(counts[-1] / 4)
        ends = np.interp(np.linspace(0, counts[-1], n_time + 1), counts, ends)
        bell = np.exp(-((np.arange(-16, 17) / 3) ** 2) / 2)
        warp = np.convolve(np.pad(ends, 16, "reflect", reflect_type="odd"), bell / bell.sum(), "valid")
        warp[[0, -1]] = 0, 1
        return self._replace(clock=replace(self.clock, warp=warp), n_time=n_time)


def _gradual(steps: Floats, allowance: Floats) -> Floats:
    """The longest steps, no longer than these, that differ by no more than the allowance does."""
    rising = np.minimum.accumulate(steps - allowance) + allowance
    return np.minimum.accumulate((rising + allowance)[::-1])[::-1] - allowance
