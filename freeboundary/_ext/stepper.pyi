import numpy as np
from numpy.typing import NDArray

from freeboundary._ext.lcp import Tridiagonal
from freeboundary.arrays import Floats

class Stepper:
    lcp: Tridiagonal
    steps: int
    def __init__(
        self, terminal: Floats, omega: float, predictor: bool, open_ends: tuple[bool, bool] = ...
    ) -> None: ...
    def march(
        self,
        nodes: Floats,
        dt: Floats,
        diffusion: Floats,
        drift: Floats,
        discount: Floats,
        running: Floats,
        obstacle: Floats,
    ) -> tuple[Floats, NDArray[np.bool_], Floats] | None: ...
