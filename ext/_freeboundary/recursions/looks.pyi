from freeboundary.arrays import Floats
from freeboundary.problems.standard import StandardTest

class Look:
    t: float
    kink: float
    lower: float
    upper: float
    lower_offset: float
    upper_offset: float
    def __init__(self, t: float, kink: float, accuracy: float, stride: float) -> None: ...

class Wait:
    def __init__(self, test: StandardTest, t: float, later: Look) -> None: ...
    def look(self, with_curves: bool) -> Look: ...
    def values(self, x: Floats) -> Floats: ...
