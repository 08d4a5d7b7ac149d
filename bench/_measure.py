"""Clocks and scales that every topic shares."""

import itertools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path


def seconds(run: Callable[[], object], budget: float = 0.5) -> float:
    """The least time that `run` takes, over as many repeats as fit in `budget` seconds."""
    times: list[float] = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def nudges() -> Iterator[float]:
    """Factors just above 1, which make each repeat a new problem that no cache has seen."""
    return (1 + 1e-9 * count for count in itertools.count(1))


def peak_megabytes(run: Callable[[], object]) -> float:
    """The most memory that `run` holds at once through Python's and numpy's allocators."""
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


@cache
def yardstick(n: int = 800) -> float:
    """Y: the seconds of compiled policy iteration on the standard test, with n equal cells and steps."""
    from bench._peers import bell, policy_iteration  # numba is slow to import

    heights = bell(n)
    policy_iteration(bell(10), 10, 1)
    return seconds(lambda: policy_iteration(heights, n, 1))


@cache
def rival() -> float:
    """R: the seconds in which a solver for the standard test alone gets its boundaries to about 1e-4."""
    from bench._peers import bell, tailored

    heights = bell(1600)
    tailored(bell(10), 10, 3)
    return seconds(lambda: tailored(heights, 200, 3))


def output(name: str) -> Path:
    """Where to save a result."""
    folder = Path("out/bench")
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name
