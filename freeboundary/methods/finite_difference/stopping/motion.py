"""Nodes that move: with the payoff's corners, or with kinks that a dominant drift carries away."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.breaks import find_breaks
from freeboundary.methods.finite_difference.stopping.features import corners_by_row, signed_payoff
from freeboundary.methods.finite_difference.stopping.layout import Layout
from freeboundary.methods.finite_difference.stopping.schedule import Stretch


def carry(layout: Layout, nodes: Floats, parts: Sequence[Stretch]) -> list[Floats]:
    """For each stretch, a row of nodes for each of its times."""
    followed = np.array(layout.moving or layout.drifting)
    t = np.concatenate([part.times for part in parts])
    paths = _corner_paths(layout, t) if layout.moving else flow(layout, followed, parts[0])
    if paths is None or (np.diff(paths) <= 0).any():
        paths = np.tile(followed, (t.size, 1))
    # A coefficient's jump keeps its node, unless a corner passes through it.
    jumps = [anchor.x for anchor in layout.mesh.anchors if not anchor.corner]
    held = [x for x in jumps if ((paths < x) == (followed < x)).all()]
    knots = np.sort([nodes[0], *followed, *held, nodes[-1]])
    hats = np.array([np.interp(nodes, knots, knots == knot) for knot in followed])
    shifts = paths - followed
    return np.split(nodes + shifts @ hats, np.cumsum([part.t.size + 1 for part in parts[:-1]], dtype=int))


def velocity(x: Floats, dt: Floats, rows: slice) -> Floats:
    """That of the nodes `x` at some of their times, to second order."""
    around = slice(max(rows.start - 2, 0), rows.stop + 1)
    t = np.append(0, -dt.cumsum())[around]
    return np.asarray(
        np.gradient(x[around], t, axis=0, edge_order=2)[rows.start - around.start :][: rows.stop - rows.start]
    )


def flow(layout: Layout, points: Floats, part: Stretch) -> Floats | None:
    """The drift's own paths to `points`, by Picard's iteration; None if any leaves the mesh."""
    low, high = (end.inside for end in layout.survey.ends)
    t, paths = np.minimum(part.times, part.t[0])[:, None], np.tile(points, (part.t.size + 1, 1))
    for _ in range(60):
        speed = np.broadcast_to(layout.problem.evaluate("drift", t, paths.clip(low, high)), paths.shape)
        later = points - ((speed[1:] + speed[:-1]) * part.dt[:, None] / 2).cumsum(0)
        change, paths[1:] = np.abs(later - paths[1:]).max(), later
        if change <= 1e-12 * (high - low):
            return paths if low < paths.min() and paths.max() < high else None
    return None


def _corner_paths(layout: Layout, t: Floats) -> Floats:
    """Where the corners are at falling times. One that is missing for a while is interpolated."""
    places = []
    for times in np.array_split(t, 1 + t.size // 64):
        breaks = find_breaks(partial(signed_payoff, layout.problem), times[:, None], layout.scan)
        places += corners_by_row(breaks, times.size)
    latest = np.array(layout.moving)
    paths = np.full((t.size, latest.size), np.nan)
    for path, corners in zip(paths, places, strict=True):
        if corners:
            nearest = np.abs(latest - np.c_[corners]).argmin(1)
            which = slice(None) if len(corners) == latest.size else nearest
            path[which] = latest[which] = corners
    paths[0] = layout.moving
    return np.transpose([np.interp(-t, -t[~np.isnan(path)], path[~np.isnan(path)]) for path in paths.T])
