"""Where Newton's method starts on a new panel: rows of both boundaries' distances from the kink in x."""

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.integral.curves import Curves
from freeboundary.methods.integral.extent import Extent

_SIGNS = np.array([[-1.0], [1.0]])
_STENCIL, _DIFFERENCES = np.arange(3.0), np.array([[1, 1, 0.5], [0, -1, -1], [0, 0, 0.5]])


def at_horizon(extent: Extent, phases: Floats) -> Floats:
    """The leading term of the boundaries' expansion at the horizon."""
    remaining = extent.phasing.last_age / (1 + np.exp(phases[:-1]) / extent.phasing.last_age)
    distance = np.sqrt(2 * remaining * np.log1p(0.5 * extent.reach / np.sqrt(remaining)))
    return np.asarray(_SIGNS * np.concatenate([distance, [0]]))


def extrapolated(curves: Curves, phases: Floats) -> Floats:
    """Continue the distances' logs as parabolas, through points that span the last panel's earlier half."""
    early, late = curves.edges[-1], curves.edges[-2]
    spacing = min(late - early, 2) / 4
    logs = np.log(np.abs(curves.sample(early + spacing * _STENCIL).distances))
    here, slope, curvature = (logs @ _DIFFERENCES).T[:, :, None]
    steps = (early - phases) / spacing
    bend = curvature * (steps * (steps + 1))
    return np.asarray(_SIGNS * np.exp(here + slope * steps + bend / (1 + np.abs(bend))))
