"""Find the kinks and jumps of a function by zooming in on whatever its samples show."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from freeboundary._ext.survey import spikes
from freeboundary.arrays import Floats

_ZOOM = np.linspace(0, 1, 257)
MOST_PER_ROW = 64


class Break(NamedTuple):
    row: int
    at: float
    kind: Literal["valley", "peak", "jump", "bend"]
    """A valley is a convex kink and a peak a concave one. A bend is smooth, but sharp."""
    width: float
    """That of the first bracket around it or, for a bend, of the last."""

    @property
    def corner(self) -> bool:
        """Whether a stopping set can end here without smooth fit."""
        return self.kind in ("peak", "jump")


def find_breaks(f: Callable[[Floats, Floats], Floats], others: Floats, grid: Floats) -> list[Break]:
    """The breaks along `grid` of f(other, .), sorted, with a row for each value in the column `others`."""
    values = f(others, grid[None])
    if values.shape[1] == 1:
        return []
    suspects = _strongest(spikes(grid[None], values, np.zeros(len(values))), len(values))
    sources = [(row, high - low, size) for row, low, high, *_, size in suspects]
    found = []
    for zoom in range(1, 8):
        if not suspects:
            break
        brackets = np.array([suspect[1:3] for suspect in suspects])
        x = brackets[:, :1] + (brackets[:, 1:] - brackets[:, :1]) * _ZOOM
        rows, _, sizes = zip(*sources, strict=True)
        closer = _strongest(
            spikes(x, np.zeros(x.shape) + f(others[list(rows)], x), np.array(sizes)), len(values)
        )
        for index in set(range(len(suspects))) - {suspect[0] for suspect in closer}:
            _, low, high, _, _, strength, _ = suspects[index]
            if strength > 1e-4 * np.abs(values[rows[index]]).max():
                found.append(Break(rows[index], (low + high) / 2, "bend", high - low))
        suspects, parents, sources = [], sources, []
        for suspect in closer:
            index, low, high, crossing, turn, _, _ = suspect
            row, width, _ = parents[index]
            if zoom >= 2 and low < crossing < high:
                found.append(Break(row, crossing, "valley" if turn > 0 else "peak", width))
            elif high - low < max(1e-9 * width, 1e-12 * abs(low)):
                found.append(Break(row, (low + high) / 2, "jump", width))
            else:
                suspects.append(suspect)
                sources.append(parents[index])
    return _distinct(found)


Spike = tuple[int, float, float, float, float, float, float]


def _strongest(suspects: list[Spike], rows: int) -> list[Spike]:
    """A noisy function has spikes everywhere, so bound their number."""
    return sorted(suspects, key=lambda suspect: -suspect[5])[: MOST_PER_ROW * rows]


def _distinct(found: list[Break]) -> list[Break]:
    """Brackets may overlap, and then both lead to the same break."""
    kept: list[Break] = []
    for new in sorted(found):
        if not kept or new.row != kept[-1].row or new.at - kept[-1].at > 1e-4 * new.width:
            kept.append(new)
    return kept
