"""A weighted sum of priors."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from freeboundary.arrays import Floats
from freeboundary.priors.base import Frame, Prior, Split, mix, normalised_weights
from freeboundary.priors.convert import as_single_prior
from freeboundary.priors.pieces import Pieces


@dataclass(frozen=True, eq=False, init=False)
class Mixture(Prior):
    """The drift comes from one of `components`, which are priors of any kind. The weights are normalised.

    Parameters
    ----------
    components : sequence of priors
    weights : array_like
        One for each component.

    Examples
    --------
    A spike at no effect, which belongs to H0, and a slab:

    >>> prior = fb.Mixture([fb.Discrete([0]), fb.Normal(0, 1)], [0.3, 0.7])
    >>> print(fb.SequentialTest(prior, cost=0.01, at_threshold="H0").posterior(0, 0).round(6))
    0.35
    """

    components: tuple[Prior, ...]
    weights: Floats

    def __init__(self, components: Iterable[Any], weights: ArrayLike) -> None:
        if not isinstance(components, Iterable):
            raise TypeError(f"components must be a list of priors, not {components!r:.60}")
        parts = tuple(as_prior("each of components", part) for part in components)
        if not parts:
            raise ValueError("components must hold at least one prior")
        vars(self).update(components=parts, weights=normalised_weights(weights, len(parts), "components"))

    def split(self, frame: Frame) -> Split:
        weights = self.weights[self.weights > 0]
        frame = frame._replace(alone=False)
        parts = [part.split(frame) for part, w in zip(self.components, self.weights, strict=True) if w > 0]
        split = mix(parts, np.log(weights))
        if split.sd < math.inf:
            return split
        # A spike can hold both quartiles, and then the heavy component sets the scale.
        widest = max(part.quartile_range for part in parts if part.sd == math.inf)
        found = self._quartile_range(frame.threshold, widest * frame.noise) / frame.noise
        return split._replace(quartile_range=found if found > 1e-9 * widest else widest)

    def _quartile_range(self, centre: float, unit: float) -> float:
        """Six calls of the cdf on arrays; brentq's dozens of single ones take three to six times as long."""
        levels, bounds = np.array([[0.25], [0.75]]), np.array([[-100.0, 100.0]] * 2)
        for _ in range(6):
            grid = np.linspace(bounds[:, 0], bounds[:, 1], 257, axis=1)
            below = np.clip((self.cdf(centre + unit * np.sinh(grid)) < levels).sum(axis=1), 1, 256)
            bounds = np.take_along_axis(grid, below[:, None] + [-1, 0], axis=1)
        return unit * float(np.ptp(np.sinh(bounds[:, 1])))

    def pieces(self) -> Pieces:
        pairs = zip(self.components, self.weights, strict=True)
        parts = [part.pieces().weighted(math.log(weight)) for part, weight in pairs if weight > 0]
        return Pieces(*map(np.concatenate, zip(*parts, strict=True)))

    def cdf(self, drift: Floats) -> Floats:
        return np.tensordot(self.weights, [part.cdf(drift) for part in self.components], axes=1)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        sizes = rng.multinomial(count, self.weights)
        draws = [part.draw(size, rng) for part, size in zip(self.components, sizes, strict=True)]
        return rng.permutation(np.concatenate(draws))


def as_prior(name: str, law: Any) -> Prior:
    """Whatever a user gives as a prior."""
    stats = sys.modules.get("scipy.stats")
    if stats and isinstance(law, stats.Mixture):
        return Mixture(law.components, law.weights)
    return as_single_prior(name, law)
