"""A weighted sum of priors."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from freeboundary._ext.filter import Filter
from freeboundary._ext.mixture import SumFilter
from freeboundary.arrays import Floats
from freeboundary.priors.base import Frame, Prior, Split, normalised_weights
from freeboundary.priors.convert import as_prior


@dataclass(frozen=True, eq=False, init=False)
class Mixture(Prior):
    """The drift comes from one of `components`, which are priors of any kind. The weights are normalised."""

    components: tuple[Prior, ...]
    weights: Floats

    def __init__(self, components: Iterable[Any], weights: ArrayLike) -> None:
        parts = tuple(as_prior("each of components", part) for part in components)
        vars(self).update(components=parts, weights=normalised_weights(weights, len(parts), "components"))

    def split(self, frame: Frame) -> Split:
        weights = self.weights[self.weights > 0]
        parts = [part.split(frame) for part, w in zip(self.components, self.weights, strict=True) if w > 0]
        belief = _sum([part.belief for part in parts], weights)
        decision = _sum([part.decision for part in parts], weights) if frame.linear else belief
        nearest = max(part.nearest[0] for part in parts), min(part.nearest[1] for part in parts)
        mean = float(weights @ [part.mean for part in parts])
        sd = math.sqrt(weights @ [part.sd**2 + (part.mean - mean) ** 2 for part in parts])
        return Split(belief, decision, nearest, mean, sd, any(part.heavy_tails for part in parts))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        sizes = rng.multinomial(count, self.weights)
        draws = [part.draw(size, rng) for part, size in zip(self.components, sizes, strict=True)]
        return rng.permutation(np.concatenate(draws))


def _sum(filters: Sequence[Filter], weights: Floats) -> Filter:
    """The filter of the normalised mixture."""
    half = len(filters) // 2
    if not half:
        return filters[0]
    first, second = weights[:half].sum() / weights.sum(), weights[half:].sum() / weights.sum()
    return SumFilter(_sum(filters[:half], weights[:half]), first, _sum(filters[half:], weights[half:]), second)
