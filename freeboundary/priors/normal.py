"""The normal prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from _freeboundary.filters.normal import NormalFilter
from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.priors.base import Frame, Prior, Split

_FAR = 40


@dataclass(frozen=True)
class Normal(Prior):
    """A normal law of the drift, with this mean and standard deviation."""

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

    def cdf(self, drift: Floats) -> Floats:
        return ndtr((drift - self.mean) / self.sd)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.normal(self.mean, self.sd, count)
