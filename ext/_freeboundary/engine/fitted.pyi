import numpy as np
from numpy.typing import NDArray

from _freeboundary.engine.stepper import Stepper
from _freeboundary.engine.volatility import Fits
from freeboundary.arrays import Floats
from freeboundary.problems.standard import StandardTest

class FittedMarch:
    stepper: Stepper
    def __init__(
        self,
        test: StandardTest,
        fraction: Floats,
        cells: int,
        accuracy: float,
        fits: Fits,
        omega: float,
        predictor: bool,
    ) -> None: ...
    def run(
        self,
        t: Floats,
        dt: Floats,
        phase: Floats,
        rows: NDArray[np.intp],
        columns: NDArray[np.intp],
        patience: int,
    ) -> tuple[Floats, Floats, Floats]: ...
