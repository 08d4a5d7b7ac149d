from collections.abc import Callable

from _freeboundary.engine.equation import Equation
from freeboundary.arrays import Floats
from freeboundary.engine.slab import Slab

class Chain(Equation):
    def __init__(
        self,
        slab_at: Callable[[float], Slab],
        arrive: Callable[[Floats], None] | None = None,
        connected: bool = False,
    ) -> None: ...
