import numpy as np
from numpy.typing import NDArray

from freeboundary._ext.stepper import Stepper
from freeboundary.arrays import Floats

class March(Stepper):
    values: Floats
    contact: NDArray[np.uint8]
    edges: Floats
    def __init__(
        self,
        omega: float,
        predictor: bool,
        open_ends: tuple[bool, bool],
        rows: int,
        corners: NDArray[np.uint8],
        implicit: bool,
    ) -> None: ...
    def restart(self, obstacle: Floats, slot: int) -> None: ...
    def advance(
        self,
        slots: NDArray[np.intp],
        dt: Floats,
        nodes: Floats,
        volatility: Floats,
        drift: Floats,
        discount: Floats,
        running: Floats,
        obstacle: Floats,
    ) -> bool: ...
