from freeboundary.arrays import Floats

def reach(
    x: Floats,
    variance: Floats,
    discount: Floats,
    payoff: Floats,
    horizon: float,
    drift: Floats,
    last: int,
    origin: int,
    depth: float,
) -> int: ...
def distances(
    x: Floats, variance: Floats, speed: Floats, pace: float, usual: float, first: int, last: int
) -> Floats: ...
def waiting_pays(t: Floats, x: Floats, low: float, high: float, sign: float, *fields: Floats) -> bool: ...
def spikes(
    x: Floats, f: Floats, size: Floats
) -> list[tuple[int, float, float, float, float, float, float]]: ...
