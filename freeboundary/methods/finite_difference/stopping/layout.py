"""Everything that a problem's grids share: the mesh, the times at which to restart, and moving corners."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.breaks import Break, find_breaks
from freeboundary.methods.finite_difference.stopping.mesh import Anchor, Focus, Mesh
from freeboundary.methods.finite_difference.stopping.survey import Survey
from freeboundary.problems.stopping import COEFFICIENTS, StoppingProblem

WIDTH = 0.6
"""The usual width of a focus, in deviations of the process."""
SCAN = 512
TWIN = 1e-7
"""The gap between the two nodes at a jump, as a share of the bracket in which it was first seen."""


@dataclass(frozen=True)
class Layout:
    problem: StoppingProblem
    survey: Survey
    mesh: Mesh
    scan: Floats
    """Fine nodes on which to look for breaks."""
    features: Sequence[Break]
    restarts: Sequence[float]
    """The times at which a coefficient jumps."""
    moving: Sequence[float]
    """Where the payoff's peaks and jumps are at the horizon, if nodes have to follow them."""

    valleys: Sequence[float]
    """The payoff's convex kinks at t = 0."""
    pinned: bool
    """Whether a drift that is singular at the horizon draws the process to a point."""

    @classmethod
    def of(cls, problem: StoppingProblem, survey: Survey) -> Self:
        low, high = survey.ends
        scan = Mesh.around(survey, [_start_focus(survey)]).nodes(SCAN)
        scan[0], scan[-1] = low.inside, high.inside
        t = _times(survey) if survey.varying else np.zeros((1, 1))
        payoff = partial(signed_payoff, problem)
        breaks = find_breaks(payoff, t[-1:] if "payoff" not in survey.varying else t, scan)
        last = len(t) - 1 if "payoff" in survey.varying else 0
        features = [found for found in breaks if found.row == last]
        moving = _moving_corners(breaks, last + 1)
        if not moving:
            features += [found for found in breaks if found.row < last and is_corner(found)][:16]
        anchors = [_anchor(found, corner=True) for found in features if found.kind != "bend"]
        for name in COEFFICIENTS[:-1]:
            if callable(getattr(problem, name)):
                seen = find_breaks(partial(problem.evaluate, name), t[:1], scan)
                anchors += [_anchor(found, corner=False) for found in seen if found.kind == "jump"]
                features += [found for found in seen if found.kind in ("jump", "bend")]
        pins = _pins(problem, survey, scan)
        features += pins
        valleys = [found.at for found in breaks if found.row == 0 and found.kind == "valley"]
        mesh = Mesh.around(survey, _foci(survey, features, []), _apart(anchors, scan))
        return cls(problem, survey, mesh, scan, features, _jumps_in_time(problem, survey, scan), moving, valleys, bool(pins))

    def focused_on(self, edges: Sequence[float]) -> Self:
        """With nodes also crowded around these free boundaries."""
        foci = _foci(self.survey, self.features, edges)
        return replace(self, mesh=Mesh.around(self.survey, foci, self.mesh.anchors))

    def carry(self, nodes: Floats, t: Floats) -> Floats | None:
        """A row of nodes for each time, moved along with the corners; None if these cannot be followed."""
        breaks = find_breaks(partial(signed_payoff, self.problem), t[:, None], self.scan)
        paths = np.full((t.size, len(self.moving)), np.nan)
        for row, places in enumerate(_corners_by_row(breaks, t.size)):
            if len(places) != len(self.moving):
                return None
            paths[row] = places
        knots = np.array([nodes[0], *self.moving, nodes[-1]])
        hats = np.array([np.interp(nodes, knots, unit) for unit in np.eye(knots.size)[1:-1]])
        return np.asarray(nodes + (paths - self.moving) @ hats)


def signed_payoff(problem: StoppingProblem, t: Floats, x: Floats) -> Floats:
    payoff = problem.evaluate("payoff", t, x)
    return -payoff if problem.minimize else payoff


def is_corner(found: Break) -> bool:
    return found.kind in ("peak", "jump")


def _times(survey: Survey) -> Floats:
    return survey.horizon * np.array([[0], [0.13], [0.37], [0.61], [0.87], [1]])


def _corners_by_row(breaks: Sequence[Break], rows: int) -> list[list[float]]:
    places: list[list[float]] = [[] for _ in range(rows)]
    for found in filter(is_corner, breaks):
        places[found.row].append(found.at)
    return places


def _moving_corners(breaks: Sequence[Break], rows: int) -> list[float]:
    places = _corners_by_row(breaks, rows)
    if rows == 1 or len(set(map(len, places))) > 1 or not places[0]:
        return []
    still = np.ptp(places, axis=0).max() < TWIN / 10 * min(found.width for found in breaks)
    return [] if still else places[-1]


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
            anchor = max(anchor, other, key=lambda one: one.twin)._replace(corner=anchor.corner or other.corner)
        kept.append(anchor)
    return kept


def _start_focus(survey: Survey) -> Focus:
    low, high = survey.start
    return Focus(low, high, max(min(WIDTH, (survey.y[-1] - survey.y[0]) / 4), (high - low) / 8), 1.0)


def _foci(
    survey: Survey, features: Sequence[Break], edges: Sequence[float]
) -> list[Focus]:
    """The start, the features, the boundary layers and the edges. A narrow gap between them gets narrow foci."""
    start = _start_focus(survey)
    spans = [(found.at, found.width / 2 if found.kind == "bend" else math.inf) for found in features]
    spans += [(end.x, end.layer) for end in survey.ends if not (end.cut or end.open)]
    spans += [(edge, math.inf) for edge in edges]
    y = survey.distance(np.array([(at - width, at, at + width) for at, width in spans])).tolist()
    centres = [centre for _, centre, _ in y]
    foci = [start]
    for index, (below, centre, above) in enumerate(y):
        others = centres if index >= len(y) - len(edges) else centres[len(y) - len(edges) :]
        gaps = [abs(centre - other) for other in others if abs(centre - other) > 1e-6]
        away = max(start.low - centre, centre - start.high, 0)
        width = min([max(WIDTH, away / 5), max(above - centre, centre - below), *gaps])
        foci.append(Focus(centre, centre, width, min(1, 4 / len(y)) / (1 + min(away / 2, 2) ** 2)))
    return foci


def _pins(problem: StoppingProblem, survey: Survey, scan: Floats) -> list[Break]:
    """The points that attract the process ever more strongly towards the horizon, as a bridge's end does."""
    if "drift" not in survey.varying or math.isinf(problem.horizon):
        return []
    left = 1e-8 * problem.horizon
    t = np.array([[problem.horizon - left]])
    drift, volatility = (np.zeros(scan.size) + problem.evaluate(name, t, scan[None])[0] for name in ("drift", "volatility"))
    pull = -np.diff(drift) / np.diff(scan)
    cells = np.flatnonzero((drift[:-1] > 0) & (drift[1:] <= 0) & (pull * left > 1e-3))
    return [Break(0, scan[i] + drift[i] / pull[i], "bend", abs(volatility[i]) / math.sqrt(pull[i]) or math.inf) for i in cells]


def _jumps_in_time(problem: StoppingProblem, survey: Survey, scan: Floats) -> list[float]:
    """Those that several states see at once; a jump that moves through the states is not one."""
    if not survey.varying:
        return []
    t = survey.pace * np.expm1(np.linspace(0, math.log1p(survey.horizon / survey.pace), 2 * SCAN)[:-1])
    states = scan[16::32, None]
    times: list[float] = []
    for name in survey.varying:

        def along_time(x: Floats, t: Floats, name: str = name) -> Floats:
            return np.zeros((len(x), 1)) + problem.evaluate(name, t, x)

        seen = np.sort([found.at for found in find_breaks(along_time, states, t) if found.kind == "jump"])
        times.extend(seen[1:][np.diff(seen) < 1e-9 * seen[1:]])
    times.sort()
    return [time for time, before in zip(times, [0, *times], strict=False) if time - before > 1e-8 * time]
