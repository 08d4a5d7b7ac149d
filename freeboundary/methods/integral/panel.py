"""One panel: its resolution, its solution and how smooth that turned out."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from _freeboundary.numerics import chebyshev
from freeboundary.arrays import Floats
from freeboundary.methods.integral.curves import Curves
from freeboundary.methods.integral.extent import Extent

NOISE = 1e-10
"""What rounding in the filters can grow to in a boundary that moves fast."""


class Resolution(NamedTuple):
    aim: float
    """The accuracy that the degree and the step are chosen for."""
    degree: int
    step: float
    """The length in log-time of a piece of quadrature, for boundaries that lie close to the kink."""

    @classmethod
    def meeting(cls, aim: float) -> "Resolution":
        return cls(aim, min(13, round(3 - math.log10(aim))), min(2.2, 1.4 * (aim / 1e-9) ** (1 / 16)))

    @property
    def tol(self) -> float:
        """The error allowed on a panel. Shorter panels would not lower one that is due to rounding."""
        return max(self.aim, 3 * NOISE)

    @property
    def longest(self) -> float:
        """The greatest length in phase. It takes over from `tol` where that can fall no further."""
        return float(self.degree / 4 * (self.aim / self.tol) ** 0.2)

    def finer(self) -> "Resolution":
        return self._replace(degree=self.degree + 2, step=0.8 * self.step)


def solve_panel(
    curves: Curves, extent: Extent, resolution: Resolution, phases: Floats, guess: Floats
) -> tuple[Curves, int]:
    """The curves with one more panel, and Newton's iterations: 0 if they failed."""
    height = 0.0
    if len(curves.panels):  # The new panel's last node is the first of the one before.
        later = curves.panel(-1)
        height, guess[:, -1] = max(-later.offsets.item(0, 0), later.offsets.item(1, 0)), later.distances[:, 0]
    longer, collocation = curves.extended(phases, guess)
    step = resolution.step / math.sqrt(1 + height / 6)  # Far from the kink, the kernels peak sharply.
    allowed = _allowed(longer, extent, resolution)
    # The earliest node is itself a limit that users read, so early slack is taken only if rounding forces it.
    wanted = resolution.tol if longer.origin < extent.beginning.covered else allowed
    return longer, collocation.solve(step, max(wanted / 2, NOISE), max(allowed, 10 * NOISE))


def roughness(curves: Curves, extent: Extent, resolution: Resolution) -> float:
    """The last Chebyshev terms of the newest boundaries and of the kink's pull, over what is allowed."""
    panel = curves.panel(-1)
    watched = np.concatenate([panel.offsets, panel.distances, panel.log_jump[None]])
    *offsets, lower, upper, jump = np.abs(watched @ _last_terms(curves.degree)).max(axis=1).tolist()
    low_odds, high_odds, low, high, _ = watched[:, 0].tolist()
    in_x = max(lower / -low, upper / high) * min(1, high_odds - low_odds)
    # A boundary must also be smooth beside the distance that x diffuses, or the next panel has no solution.
    pace = panel.elapsed.item(-1) / min(1, curves.edges[-2] - curves.edges[-1])
    return float(
        max(
            max(*offsets, jump, in_x) / _allowed(curves, extent, resolution),
            300 * max(lower, upper) / math.sqrt(pace),
        )
    )


def _allowed(curves: Curves, extent: Extent, resolution: Resolution) -> float:
    """Errors made within the closing layer fade on the way out, and those before `covered` weigh little."""
    late, early = curves.edges[-2:]
    slack = math.exp(early - extent.phasing.phase_before_horizon(extent.layer)) if extent.layer else 1.0
    if extent.beginning.covered:
        slack = max(slack, extent.beginning.covered / extent.phasing.time(late))
    return max(resolution.tol, min(1e-4, resolution.aim * slack))


@cache
def _last_terms(degree: int) -> Floats:
    """Takes values at the nodes to the last coefficient, and a tenth of the one before."""
    return np.asarray(chebyshev.to_series(chebyshev.points(degree, ends=True))[:, -2:] * [0.1, 1])
