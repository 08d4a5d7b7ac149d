from freeboundary.arrays import Floats
from freeboundary.problems.standard import StandardTest

class Collocation:
    def __init__(
        self, test: StandardTest, panels: Floats, times: Floats, elapsed: Floats, distances: Floats
    ) -> None: ...
    def solve(self, step: float, wanted: float, acceptable: float) -> int: ...
