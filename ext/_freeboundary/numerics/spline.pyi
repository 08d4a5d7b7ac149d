from freeboundary.arrays import Floats

class Spline:
    low: float
    high: float
    def __init__(self, points: Floats, spacing: Floats, growth: float) -> None: ...
    def inverse(self, x: float) -> float: ...
