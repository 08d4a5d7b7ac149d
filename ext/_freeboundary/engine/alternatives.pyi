from collections.abc import Callable

from _freeboundary.engine.lcp import Tridiagonal
from freeboundary.arrays import Floats

class Howard(Tridiagonal): ...

class Clamp(Tridiagonal):
    def __init__(self) -> None: ...

class Penalised(Tridiagonal):
    def __init__(self, weight: float) -> None: ...

class Plugged(Tridiagonal):
    def __init__(self, function: Callable[..., Floats]) -> None: ...
