from collections.abc import Callable
from typing import Literal

from freeboundary.arrays import Floats

def locate(
    f: Callable[[Floats, Floats], Floats], others: Floats, grid: Floats
) -> list[tuple[int, float, Literal["valley", "peak", "jump", "bend"], float]]: ...
