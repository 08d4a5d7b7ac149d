"""What the integral equations' kernels hand to Python. A pair of rows is lower, then upper."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Boundaries(NamedTuple):
    """The boundaries less the kink."""

    offsets: Floats
    """In log-odds."""
    distances: Floats
    """In x."""


class PanelNodes(NamedTuple):
    """One panel, with a column for each node, earliest first. These are views, which follow its solve."""

    offsets: Floats
    distances: Floats
    elapsed: Floats
    """The time since the first node."""
    kink: Floats
    """The x of the kink."""
    log_total: Floats
    """log F at the kink."""
    log_jump: Floats
    """The log of the kink's pull, over the cost of waiting."""


class Potential(NamedTuple):
    """A potential and its first two derivatives in x."""

    value: Floats
    slope: Floats
    bend: Floats
