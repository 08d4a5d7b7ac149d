"""The kinks and jumps of a function."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from _freeboundary.numerics.breaks import locate
from freeboundary.arrays import Floats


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
    kept: list[Break] = []
    for new in map(Break._make, sorted(locate(f, others, grid))):
        if not kept or new.row != kept[-1].row or new.at - kept[-1].at > 1e-4 * new.width:
            kept.append(new)
    return kept
