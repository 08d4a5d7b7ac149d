"""A smooth mesh that crowds around its foci, has nodes on its anchors and nests when it is doubled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from _freeboundary.engine.mesh import divide, tabulate
from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.survey import Survey


class Focus(NamedTuple):
    """Cells are even from `low` to `high`, and grow with the distance beyond `width`, in y."""

    low: float
    high: float
    width: float
    weight: float


class Anchor(NamedTuple):
    x: float
    twin: float
    """At a jump there is a second node this far above the first, so that each sees one side; else 0."""
    corner: bool
    """Whether the stopping set can end here without smooth fit."""


class Mesh(NamedTuple):
    x: Floats
    measure: Floats
    """Rises with x; cells are equal in it."""
    anchors: Sequence[Anchor]

    @classmethod
    def around(cls, survey: Survey, foci: Sequence[Focus], anchors: Sequence[Anchor] = ()) -> "Mesh":
        x, measure = tabulate(survey.x, survey.y, np.array(foci))
        for end, side in zip(survey.ends, (-1, 1), strict=True):
            if (
                end.power < 2 and abs(end.power - 1) > 1e-6
            ):  # Make the singular term quadratic in the measure.
                x, coarser = np.union1d(x, survey.x), x
                singular = (np.abs(x - end.x) / (x[-1] - x[0])) ** (end.power / 2)
                measure = np.interp(x, coarser, measure) + 16 * side * (singular[0] - singular)
        return cls(x, measure, anchors)

    def nodes(self, cells: int, split: int = 1) -> Floats:
        """The nodes of about `cells` cells, each split into `split`."""
        twins = [anchor.x + anchor.twin for anchor in self.anchors if anchor.twin]
        knots = [anchor.x for anchor in self.anchors]
        nodes = divide(self.x, self.measure, knots, max(cells - len(twins), 4), split)
        return np.union1d(nodes, twins) if twins else nodes

    def corners(self, nodes: Floats) -> NDArray[np.uint8]:
        marked = np.zeros(nodes.size, np.uint8)
        for anchor in self.anchors:
            marked[nodes.searchsorted(anchor.x) :][: 1 + bool(anchor.twin)] = anchor.corner
        return marked
