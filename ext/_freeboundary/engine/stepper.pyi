from _freeboundary.engine.lcp import Tridiagonal
from freeboundary.arrays import Floats

class Stepper:
    lcp: Tridiagonal
    steps: int
    def __init__(
        self, terminal: Floats, omega: float, predictor: bool, open_ends: tuple[bool, bool] = ...
    ) -> None: ...
