from freeboundary.arrays import Floats

class Tridiagonal:
    sweeps: int
    direct_solves: int
    def __init__(self, omega: float = 0, predictor: bool = True) -> None: ...
    def solve_arrays(
        self, left: Floats, right: Floats, source: Floats, lower: Floats, upper: Floats, start: Floats
    ) -> tuple[Floats, bool]: ...
