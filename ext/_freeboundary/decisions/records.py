"""What the kernels of decisions hand to Python."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Exits(NamedTuple):
    masses: Floats
    """What leaves at the Gauss nodes, by law, side, panel and node."""
    doubts: Floats
    """For each panel, the mass that is in doubt."""
    bends: Floats
    """For each panel, the most that a log-density bends."""


class Walks(NamedTuple):
    """For each path: when it stopped, with which verdict, and at what x."""

    times: Floats
    accepts_h1: NDArray[np.bool_]
    ends: Floats
