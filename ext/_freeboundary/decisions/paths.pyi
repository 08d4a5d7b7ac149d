import numpy as np
from numpy.typing import NDArray

from freeboundary.arrays import Floats

def walk(
    edges: Floats,
    lines: Floats,
    watched: bool,
    drifts: Floats,
    rng: np.random.Generator,
    trace: Floats | None = None,
) -> tuple[Floats, NDArray[np.bool_], Floats]: ...
