"""A prior made of atoms."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks
from freeboundary._ext.atoms import AtomFilter
from freeboundary.arrays import Floats
from freeboundary.priors.base import Frame, Prior, Split, normalised_weights


@dataclass(frozen=True, eq=False, init=False)
class Discrete(Prior):
    """Atoms at `points`. The weights are normalised, and equal by default, as for posterior draws."""

    points: Floats
    weights: Floats

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        values = np.array(checks.floats("points", points), ndmin=1)
        values.flags.writeable = False
        given = np.ones(values.size) if weights is None else weights
        vars(self).update(points=values, weights=normalised_weights(given, values.size, "points"))

    def split(self, frame: Frame) -> Split:
        points, weights = self.points[self.weights > 0], self.weights[self.weights > 0]
        b = (points - frame.threshold) / frame.noise
        b[np.abs(points - frame.threshold) <= 1e-15 * abs(frame.threshold)] = 0
        if frame.at_threshold is None and (b == 0).any():
            raise ValueError('the prior has an atom on the threshold; give at_threshold="H0" or "H1"')
        upper = b > 0 if frame.at_threshold == "H0" else b >= 0
        belief = decision = AtomFilter(b[~upper], np.log(weights[~upper]), b[upper], np.log(weights[upper]))
        if frame.linear:
            decision = AtomFilter(
                b[b < 0], np.log(-(b * weights)[b < 0]), b[b > 0], np.log((b * weights)[b > 0])
            )
        nearest = float(b[~upper].max(initial=-math.inf)), float(b[upper].min(initial=math.inf))
        mean = float(weights @ b)
        return Split(belief, decision, nearest, mean, math.sqrt(weights @ (b - mean) ** 2))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self.points, count, p=self.weights)
