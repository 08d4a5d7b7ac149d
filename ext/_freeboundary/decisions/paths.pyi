import numpy as np

from _freeboundary.decisions.records import Walks
from freeboundary.arrays import Floats

def walk(
    edges: Floats,
    lines: Floats,
    watched: bool,
    drifts: Floats,
    rng: np.random.Generator,
    trace: Floats | None = None,
) -> Walks: ...
