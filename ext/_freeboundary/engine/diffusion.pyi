from collections.abc import Sequence

from _freeboundary.engine.equation import Equation
from _freeboundary.numerics.spline import Spline
from freeboundary.methods.finite_difference.stopping.ends import End
from freeboundary.methods.finite_difference.stopping.tables import Tables

class Diffusion(Equation):
    def __init__(
        self, space: Spline, tables: Tables, ends: Sequence[End], watched: Sequence[float], carries: bool
    ) -> None: ...
