"""Any law from scipy.stats as a prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.priors.base import Frame, Prior, Split
from freeboundary.priors.pieces import Pieces
from freeboundary.priors.profile import Profile
from freeboundary.priors.scipy_law import describe, label
from freeboundary.transport import Parcel

_FINE_LEVELS = np.arange(1, 256) / 256


@dataclass(frozen=True, repr=False)
class ScipyPrior(Prior):
    """A frozen or new-style law, continuous or discrete."""

    law: Any

    def __repr__(self) -> str:
        return label(self.law)

    def __getstate__(self) -> Parcel[Any]:
        return Parcel(self.law)

    def __setstate__(self, state: Parcel[Any]) -> None:
        vars(self)["law"] = state.contents

    def split(self, frame: Frame) -> Split:
        # Far out, scipy's formulas overflow; what they return there is checked.
        with np.errstate(all="ignore"):
            profile = Profile(describe(self.law), frame)
            if frame.linear and profile.moments < 1:
                raise ValueError(
                    f'loss="linear" needs a prior with a mean, and {self} has none; use "zero_one"'
                )
            split, mass = profile.split(())
            if abs(mass - 1) > 1e-7:  # A narrow peak may have slipped between the nodes.
                split, mass = profile.split(profile.law.quantile(_FINE_LEVELS))
        self._require_whole(mass)
        return split

    @np.errstate(all="ignore")
    def pieces(self) -> Pieces:
        law = describe(self.law)
        profile = Profile(law, Frame(law.loc, law.scale, "H1", False))
        pieces = profile.pieces(())
        if abs(pieces.mass - 1) > 1e-7:
            pieces = profile.pieces(law.quantile(_FINE_LEVELS))
        self._require_whole(pieces.mass)
        return pieces.moved(law.loc, law.scale)

    def _require_whole(self, mass: float) -> None:
        if not abs(mass - 1) < 1e-5:
            raise ValueError(
                f"the prior {self} has a total mass of {mass:.7g}, not 1; normalise it, "
                "or give any narrow peak as its own component of fb.Mixture"
            )

    def cdf(self, drift: Floats) -> Floats:
        return np.asarray(self.law.cdf(drift))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        law = describe(self.law)  # A discrete law's own rvs would truncate a fractional loc.
        return np.reshape(law.loc + law.scale * law.sample(count, rng), count)
