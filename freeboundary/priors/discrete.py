"""A prior made of atoms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.priors.base import Frame, Prior, Split, normalised_weights
from freeboundary.priors.halves import atom_halves, split_halves
from freeboundary.priors.pieces import Pieces


@dataclass(frozen=True, eq=False, init=False)
class Discrete(Prior):
    """Atoms at `points`. The weights are normalised, and equal by default, as for posterior draws.

    Parameters
    ----------
    points : array_like
        The drifts that are possible.
    weights : array_like, optional
        One for each point.

    Examples
    --------
    Two simple hypotheses, as in Wald's test:

    >>> round(fb.solve(fb.SequentialTest(fb.Discrete([-0.5, 0.5]), cost=0.05)).risk, 4)
    0.2706
    """

    points: Floats
    weights: Floats

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        values = np.array(checks.floats("points", points), ndmin=1)
        if values.ndim > 1 or not values.size:
            raise ValueError(f"points must be a flat list of one or more drifts, not of shape {values.shape}")
        values.flags.writeable = False
        given = np.ones(values.size) if weights is None else np.atleast_1d(checks.floats("weights", weights))
        vars(self).update(points=values, weights=normalised_weights(given, values.size, "points"))

    def split(self, frame: Frame) -> Split:
        held = self.weights > 0
        halves, rounding = atom_halves(self.points[held], np.log(self.weights[held]), frame)
        return split_halves(halves, frame.linear)[0]._replace(rounding=rounding)

    def pieces(self) -> Pieces:
        held = self.weights > 0
        return Pieces(self.points[held], np.log(self.weights[held]))

    def cdf(self, drift: Floats) -> Floats:
        order = self.points.argsort()
        return np.append(0, self.weights[order].cumsum())[self.points[order].searchsorted(drift, "right")]

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self.points, count, p=self.weights)
