"""Everything that a problem's grids share: the mesh, the times at which to restart, and what nodes follow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping import features
from freeboundary.methods.finite_difference.stopping.breaks import Break
from freeboundary.methods.finite_difference.stopping.mesh import Anchor, Focus, Mesh
from freeboundary.methods.finite_difference.stopping.survey import Survey
from freeboundary.problems.stopping import StoppingProblem

WIDTH = 0.6
"""The usual width of a focus, in deviations of the process."""
SCAN = 768
TWIN = 1e-7
"""The gap between the two nodes at a jump, as a share of the bracket in which it was first seen."""


class Layout(NamedTuple):
    problem: StoppingProblem
    survey: Survey
    mesh: Mesh
    scan: Floats
    """Fine nodes on which to look for breaks."""
    payoff: features.PayoffBreaks
    breaks: Sequence[Break]
    """All that the mesh crowds around."""
    restarts: Sequence[float]
    singular: bool
    """Whether a coefficient is so at the horizon."""
    drifting: Sequence[float] = ()
    """The payoff's breaks at the horizon from which nodes follow the drift back."""

    @classmethod
    def of(cls, problem: StoppingProblem, survey: Survey) -> "Layout":
        scan = Mesh.around(survey, [_start_focus(survey)]).nodes(SCAN)
        scan[0], scan[-1] = survey.ends[0].inside, survey.ends[1].inside
        payoff, others = (
            features.payoff_breaks(problem, survey, scan),
            features.coefficient_breaks(problem, scan),
        )
        own = payoff.last + payoff.earlier[:64]
        anchors = [_anchor(found, True) for found in own if found.kind != "bend"]
        anchors += [_anchor(found, False) for found in others if found.kind != "bend"]
        singular = bool(survey.varying) and features.is_singular(problem, survey, scan)
        breaks = own + others + (features.pins(problem, scan) if singular else [])
        mesh = Mesh.around(survey, _foci(survey, breaks, []), _apart(anchors, scan))
        restarts = features.breaks_in_time(problem, survey, scan)
        return cls(problem, survey, mesh, scan, payoff, breaks, restarts, singular)

    @property
    def moving(self) -> Sequence[float]:
        return self.payoff.moving

    @property
    def moves(self) -> bool:
        return bool(self.moving or self.drifting)

    def focused_on(self, edges: Sequence[float]) -> "Layout":
        """With nodes also crowded around these free boundaries."""
        return self._replace(
            mesh=Mesh.around(self.survey, _foci(self.survey, self.breaks, edges), self.mesh.anchors)
        )

    def following(self, kinks: Sequence[Break]) -> "Layout":
        """With nodes that drift with these kinks, and crowd within their `width` of them."""
        breaks = [*self.breaks, *(kink._replace(kind="bend") for kink in kinks)]
        return self._replace(breaks=breaks, drifting=[kink.at for kink in kinks]).focused_on([])


def _anchor(found: Break, corner: bool) -> Anchor:
    twin = max(TWIN * found.width, 4e-12 * abs(found.at)) if found.kind == "jump" else 0
    return Anchor(found.at - twin / 2, twin, corner)


def _apart(anchors: Sequence[Anchor], scan: Floats) -> list[Anchor]:
    """Merge the anchors that are one point seen twice."""
    kept: list[Anchor] = []
    for anchor in sorted(anchors):
        cell = scan.searchsorted(anchor.x)
        if kept and anchor.x - kept[-1].x < 1e-4 * (scan[cell] - scan[cell - 1]):
            other = kept.pop()
            anchor = max(anchor, other, key=lambda one: one.twin)._replace(
                corner=anchor.corner or other.corner
            )
        kept.append(anchor)
    return kept


def _start_focus(survey: Survey) -> Focus:
    low, high = survey.start
    return Focus(low, high, max(min(WIDTH, (survey.y[-1] - survey.y[0]) / 4), (high - low) / 8), 1.0)


def _foci(survey: Survey, breaks: Sequence[Break], edges: Sequence[float]) -> list[Focus]:
    """The start, the breaks, the boundary layers and the edges. Close neighbours get narrow foci."""
    start = _start_focus(survey)
    spans = [(found.at, found.width / 2 if found.kind == "bend" else math.inf) for found in breaks]
    spans += [(end.x, end.layer) for end in survey.ends if not (end.cut or end.open)]
    spans += [(edge, math.inf) for edge in edges]
    y = survey.distance(np.array([(at - width, at, at + width) for at, width in spans])).tolist()
    centres, first_edge = [centre for _, centre, _ in y], len(y) - len(edges)
    foci = [start]
    for index, (below, centre, above) in enumerate(y):
        others = centres if index >= first_edge else centres[first_edge:]
        gaps = [abs(centre - other) for other in others if abs(centre - other) > 1e-9]
        away = max(start.low - centre, centre - start.high, 0)
        width = max(min([max(WIDTH, away / 5), max(above - centre, centre - below), *gaps]), 1e-9)
        foci.append(Focus(centre, centre, width, min(1, 4 / len(y)) / (1 + min(away / 2, 1.5) ** 2)))
    return foci
