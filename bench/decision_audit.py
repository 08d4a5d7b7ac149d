"""Long checks of Monitor's guard and of calibration, on seeded random cases."""

from collections.abc import Iterator

import numpy as np

import freeboundary as fb
from tests.designs import round_trip
from tests.streams import HONEST

STREAMS, VALUES, DESIGNS = 10_000, 2000, 300


def refuses(values: np.ndarray, noise: float) -> bool:
    try:
        fb.Monitor(fb.Rule(0, 0, noise=noise)).update(values)
    except ValueError:
        return True
    return False


def honest_streams() -> fb.Table:
    rng = np.random.default_rng(1)
    rows = [
        {"law": name, "refused": sum(refuses(draw(rng, VALUES), noise) for _ in range(STREAMS))}
        for name, (noise, draw) in HONEST.items()
    ]
    return fb.Table.from_records(rows, f"{STREAMS:,} honest streams of {VALUES:,} values; the target is none")


def mistakes() -> fb.Table:
    normal = np.random.default_rng(2).normal(size=(1000, 96))
    kinds = {
        "noise ten times too small": 10 * normal,
        "running totals": normal.cumsum(axis=1),
        "running totals with a drift of 0.5": (normal + 0.5).cumsum(axis=1),
    }
    rows = [
        {"mistake": name}
        | {f"by {n}": np.mean([refuses(row[:n], 1) for row in streams]) for n in (24, 48, 96)}
        for name, streams in kinds.items()
    ]
    return fb.Table.from_records(rows, "The share of mistakes that are caught by so many values", 3)


def round_trips() -> fb.Table:
    misses = [round_trip(seed) for seed in range(DESIGNS)]
    return fb.Table({"designs": [DESIGNS], "worst miss": [max(misses)]}, "Calibration; the target is 1e-4", 3)


def run() -> Iterator[fb.Table]:
    yield honest_streams()
    yield mistakes()
    yield round_trips()
