import numpy as np
from numpy.typing import NDArray

from freeboundary.arrays import Floats

PANEL_ROWS: int
ELAPSED_ROW: int
KINK_ROW: int
LOG_TOTAL_ROW: int
LOG_JUMP_ROW: int

def region_potential(
    panels: Floats, lead: float, distances: Floats, finest: Floats, step: float
) -> Floats: ...
def interpolate(panels: Floats, index: NDArray[np.intp], coordinate: Floats) -> Floats: ...
