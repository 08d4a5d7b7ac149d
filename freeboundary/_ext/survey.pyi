from freeboundary.arrays import Floats

def reach(
    x: Floats,
    variance: Floats,
    drift: Floats,
    discount: Floats,
    horizon: float,
    origin: int,
    last: int,
    depth: float,
) -> int: ...
def spikes(x: Floats, f: Floats, size: Floats) -> list[tuple[int, float, float, float, float, float, float]]: ...
