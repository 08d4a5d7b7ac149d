from freeboundary.arrays import Floats

class Ladder:
    def __init__(self, t: Floats, x: Floats, *fields: Floats) -> None: ...
    def reach(self, horizon: float, pretended: float, step: int, origin: int, depth: float) -> int: ...
    def payoff_size(self, low: float, high: float, spread: float) -> float: ...
    def waiting_pays(self, low: float, high: float, sign: float) -> bool: ...

def distances(
    x: Floats,
    variance: Floats,
    speed: Floats,
    pace: float,
    pretended: float,
    usual: float,
    first: int,
    last: int,
) -> Floats: ...
