from _freeboundary.numerics.table import Table
from freeboundary.arrays import Floats, Indices

BLOCK: int

class Averager:
    def __init__(
        self,
        panels: Floats,
        series: Floats,
        atoms: Floats,
        tables: list[list[Table]],
        count: int,
        centre: float,
        spread: float,
    ) -> None: ...
    def __call__(
        self, t: Floats, periods: Indices, precisions: Floats, tilts: Floats, at_atoms: Floats, depth: float
    ) -> Floats: ...
