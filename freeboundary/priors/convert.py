"""Take whatever single law a user gives as a prior."""

import sys
from typing import Any

from freeboundary.priors.base import Prior
from freeboundary.priors.discrete import Discrete
from freeboundary.priors.normal import Normal


def as_single_prior(name: str, law: Any) -> Prior:
    """Anything but a scipy.stats.Mixture, which `mixture.as_prior` takes apart first."""
    if isinstance(law, Prior):
        return law
    # Whoever holds one of its laws has already paid for the slow import of scipy.stats.
    prior = _from_scipy(law) if "scipy.stats" in sys.modules else None
    if prior is None:
        raise TypeError(
            f"{name} must be fb.Normal, fb.Discrete, fb.Mixture or a univariate scipy.stats law with its "
            f"parameters, not {law!r:.60}; for a list of draws use fb.Discrete(draws)"
        )
    return prior


def _from_scipy(law: Any) -> Prior | None:
    """A closed form if there is one."""
    from scipy import stats

    from freeboundary.priors.general import ScipyPrior
    from freeboundary.priors.scipy_law import describe
    from freeboundary.transport import mend

    mend(law)
    families = stats.rv_continuous | stats.rv_discrete
    if isinstance(law, families) and (not law.shapes or hasattr(law, "xk")):
        law = law()
    family = getattr(law, "dist", None)
    if isinstance(law, type) or not (isinstance(family, families) or hasattr(law, "iccdf")):
        return None
    if hasattr(family, "xk"):
        return Discrete(law.dist.xk + describe(law).loc, law.dist.pk)
    if type(family) is type(stats.norm):
        described = describe(law)
        return Normal(described.loc, described.scale)
    if isinstance(law, stats.Normal):
        describe(law)
        return Normal(law.mu.item(), law.sigma.item())
    return ScipyPrior(law)
