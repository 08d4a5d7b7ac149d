"""What a test needs from a law of the drift."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from freeboundary import checks
from freeboundary._ext.filter import Filter
from freeboundary.arrays import Floats


class Frame(NamedTuple):
    """How a test sees a drift B: as b = (B - threshold)/noise, on one side of 0 or the other."""

    threshold: float
    noise: float
    at_threshold: str | None
    linear: bool


class Split(NamedTuple):
    """A law in standard units, cut at the threshold."""

    belief: Filter
    decision: Filter
    """`belief` itself, or under a linear loss the filter of the law times |b|."""
    nearest: tuple[float, float]
    """The point of each side's support that is nearest to 0; infinite if the side is empty."""
    mean: float
    sd: float
    heavy_tails: bool = False


class Prior(ABC):
    """A law of the drift, in the user's units."""

    @abstractmethod
    def split(self, frame: Frame) -> Split: ...

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats: ...


def normalised_weights(weights: Any, count: int, what: str) -> Floats:
    """One weight for each of `count` things, summing to 1."""
    given = checks.floats("weights", weights)
    if given.shape != (count,):
        raise ValueError(f"weights must hold one number for each of the {count} {what}, not shape {given.shape}")
    if given.min() < 0 or given.max() == 0:
        raise ValueError("weights must not be negative, and at least one must be positive")
    scaled = given / given.max()
    scaled /= scaled.sum()
    scaled.flags.writeable = False
    return np.asarray(scaled)
