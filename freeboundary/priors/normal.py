"""The normal prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from _freeboundary.filters.normal import NormalFilter
from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.priors.base import Frame, Prior, Split
from freeboundary.priors.panels import TERMS
from freeboundary.priors.pieces import Pieces

_FAR = 40
# The ends of the panels, in standard deviations. The middle one suits a single Gauss rule.
_CUTS = np.array([-64.0, -32, -18, -6, 6, 18, 32, 64])


@dataclass(frozen=True)
class Normal(Prior):
    """A normal law of the drift, with this mean and standard deviation.

    Parameters
    ----------
    mean, sd : float
        In units of the drift. `sd` is positive.

    Examples
    --------
    >>> test = fb.SequentialTest(fb.Normal(0, 1), cost=0.05)
    >>> print(test.posterior_mean(t=3, x=2).round(6))
    0.5
    """

    mean: float
    sd: float

    def __post_init__(self) -> None:
        vars(self).update(mean=checks.number("mean", self.mean), sd=checks.positive("sd", self.sd))

    def split(self, frame: Frame) -> Split:
        mean, sd = (self.mean - frame.threshold) / frame.noise, self.sd / frame.noise
        # Moving the mean only shifts x. Further out the risk is 0 all the same, and the logs lose digits.
        centre = min(max(mean, -_FAR * sd), _FAR * sd) if frame.alone else mean
        belief = NormalFilter(centre, sd, False)
        decision = NormalFilter(centre, sd, True) if frame.linear else belief
        return Split(belief, decision, (0.0, 0.0), mean, sd, origin=(mean - centre) / sd / sd)

    def pieces(self) -> Pieces:
        middle, half = (_CUTS[1:] + _CUTS[:-1]) / 2, np.diff(_CUTS) / 2
        level = np.log(half * np.sqrt(2 / np.pi)) - middle**2 / 2 - half**2 / 4
        series = np.pad(np.column_stack([level, -middle * half, -(half**2) / 4]), ((0, 0), (0, TERMS - 3)))
        return Pieces(low=_CUTS[:-1], high=_CUTS[1:], series=series).moved(self.mean, self.sd)

    def cdf(self, drift: Floats) -> Floats:
        return ndtr((drift - self.mean) / self.sd)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.normal(self.mean, self.sd, count)
