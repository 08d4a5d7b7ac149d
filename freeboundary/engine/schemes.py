"""Rules for one time step."""

from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats


class Scheme(NamedTuple):
    stages: Floats
    """A row for each: the share of the step at which it ends, and the weights of the rates at its end, at
    its beginning and one stage earlier."""
    opening: int
    """The fully implicit steps that begin each stretch."""
    powers: tuple[int, ...]
    """Those of the step in the error, in the order in which they are removed."""
    in_root_time: bool = False
    """Whether the rule is applied in the root of the time since the date."""


# The trapezoid rule would keep any ringing for ever. A sixteenth of the rate's second difference divides
# ringing by three at each step, the most that such a term can, and keeps second order.
CRANK_NICOLSON = Scheme(np.array([[1, 9 / 16, 6 / 16, 1 / 16]]), 1, (2, 4, 3, 5), in_root_time=True)
