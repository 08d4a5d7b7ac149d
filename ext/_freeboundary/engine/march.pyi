import numpy as np
from numpy.typing import NDArray

from _freeboundary.engine.stepper import Stepper
from freeboundary.arrays import Floats

class March(Stepper):
    def __init__(
        self,
        omega: float,
        predictor: bool,
        open_ends: tuple[bool, bool],
        corners: NDArray[np.uint8],
        rows: int,
        stride: int,
        moving: bool,
        implicit: bool,
    ) -> None: ...
    def levels(self) -> tuple[Floats, Floats, Floats, Floats, NDArray[np.bool_]]: ...
    def restart(self, t: float, nodes: Floats, obstacle: Floats) -> None: ...
    def advance(
        self,
        t: Floats,
        dt: Floats,
        nodes: Floats,
        volatility: Floats,
        drift: Floats,
        discount: Floats,
        running: Floats,
        obstacle: Floats,
    ) -> bool: ...
