"""How close to t = 0 to go under heavy tails, where the boundaries may go on moving in log t for ever."""

import math
from typing import NamedTuple

import numpy as np

from freeboundary.methods.integral import value
from freeboundary.methods.integral.curves import RECEDING, Curves
from freeboundary.problems.standard import StandardTest


class Beginning(NamedTuple):
    """All zero under light tails."""

    covered: float = 0
    """The first time at which `tol` bounds the boundaries' error."""
    needed: float = 0
    """A time so early that nothing before it matters to the risk."""
    floor: float = 0
    """The earliest time to solve at, while the boundaries are still coming to rest."""


def choose_beginning(test: StandardTest, tol: float) -> Beginning:
    if not test.heavy_tails:
        return Beginning()
    scale = min(test.horizon, test.time_scale)
    # By time t, waiting costs cost·t at most, and reveals a tail of mass √(t/t₀) at most.
    unnoticed = max(0.1 * tol * value.risk_at_once(test) / test.cost, (0.1 * tol) ** 2 * test.time_scale)
    needed = min(scale * min(1e-5, (0.01 * tol) ** (2 / 3)), unnoticed)
    return Beginning(1e-3 * scale, needed, min(needed, 1e-5 * tol * scale))


def far_enough(curves: Curves, beginning: Beginning, tol: float) -> bool:
    """Whether the boundaries have come to rest, or else show no sign of it and no longer matter."""
    if curves.origin >= beginning.covered:
        return False
    now, later = np.abs(curves.early_moves()).max(axis=0)
    return bool(now < tol / 10 or (curves.origin <= beginning.needed and now > 0.7 * later))


def early_errors(curves: Curves, final: float, risk: float, tol: float) -> tuple[float, float]:
    """What the times before the origin may add to the risk's error, and to a finite limit's at t = 0."""
    test, origin = curves.test, curves.origin
    if not (test.heavy_tails and risk):
        return 0.0, 0.0
    move = float(np.abs(curves.early_moves()[:, 0]).max())
    shorter = curves._replace(edges=curves.edges[:-1], panels=curves.panels[:-1])
    error = abs(value.risk(shorter, final) / risk - 1)
    if risk == value.risk_at_once(test) and move > RECEDING:  # A boundary may yet sweep past the start.
        error = min(test.cost * origin / risk, math.sqrt(origin / test.time_scale))
    return error, move if move < tol / 10 else 0.0
