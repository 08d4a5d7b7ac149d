from _freeboundary.filters.records import SideMoments
from freeboundary.arrays import Floats

class Tree:
    edge: float
    parts: tuple[float, Floats, Floats, Floats, float]
    def __init__(self, edge: float, low: Floats, high: Floats, series: Floats, scale: float) -> None: ...
    @property
    def moments(self) -> SideMoments: ...
