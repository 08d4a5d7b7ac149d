"""A smooth mesh that crowds around its foci, has nodes on its anchors and nests when it is doubled."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.survey import Survey

_SPREAD = np.sinh(np.concatenate([np.arange(-12, -4, 0.25), np.arange(-4, 4, 0.125), np.arange(4, 12.1, 0.25)]))
TAIL = 8
"""Beyond this many e-folds from a focus, cells grow faster than their distance."""


class Focus(NamedTuple):
    """Cells are even from `low` to `high`, and grow with the distance beyond `width`; all in the survey's y."""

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


@dataclass(frozen=True)
class Mesh:
    x: Floats
    measure: Floats
    """Rises with x; cells are equal in it."""
    anchors: Sequence[Anchor]

    @classmethod
    def around(cls, survey: Survey, foci: Sequence[Focus], anchors: Sequence[Anchor] = ()) -> Self:
        low, high, width, weight = np.array(foci).T[:, :, None]
        y = (np.where(_SPREAD < 0, low, high) + width * _SPREAD).ravel()
        y = y[(survey.y[0] < y) & (y < survey.y[-1])]
        x = np.sort(np.concatenate([survey.x, np.interp(y, survey.y, survey.x)]))
        y = survey.distance(x)
        nearest = np.minimum(np.maximum(y, low), high)
        measure = (weight * (TAIL * np.arcsinh(np.arcsinh((y - nearest) / width) / TAIL) + nearest / width)).sum(0)
        for end, side in zip(survey.ends, (-1, 1), strict=True):
            if end.power < 2 and abs(end.power - 1) > 1e-6:  # Make the value's singular term quadratic in the measure.
                measure -= side * 16 * (np.abs(x - end.x) / (x[-1] - x[0])) ** (end.power / 2)
        return cls(x, measure - measure[0], anchors)

    def nodes(self, cells: int, split: int = 1) -> Floats:
        """The nodes of about `cells` cells, each split into `split`."""
        knots = [self.x[0], *(anchor.x for anchor in self.anchors), self.x[-1]]
        marks = np.interp(knots, self.x, self.measure)
        twins = [anchor.x + anchor.twin for anchor in self.anchors if anchor.twin]
        shares = (round((cells - len(twins)) * mark / marks[-1]) for mark in marks.tolist())
        places = [split * place for place in itertools.accumulate(shares, lambda last, new: max(last + 1, new))]
        nodes = np.interp(np.interp(np.arange(places[-1] + 1), places, marks), self.measure, self.x)
        nodes[places] = knots
        return np.unique(np.append(nodes, twins)) if twins or not (nodes[1:] > nodes[:-1]).all() else nodes
