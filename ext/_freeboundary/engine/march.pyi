from _freeboundary.engine.lcp import Tridiagonal
from _freeboundary.engine.level import Level
from _freeboundary.engine.sheet import Sheet
from freeboundary.engine.levels import Stretch
from freeboundary.engine.schemes import Scheme

class March:
    level: Level
    undecided: list[bool]
    def __init__(
        self,
        cells: int,
        scheme: Scheme,
        lcp: Tridiagonal,
        accuracy: float = 0,
        typical: float = 0,
        sheet: Sheet | None = None,
    ) -> None: ...
    def run(
        self, stretches: list[Stretch], counts: list[int], fractions: list[list[float] | None] | None = None
    ) -> bool: ...
