"""scipy.stats has two generations of laws; this gives them one face."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from freeboundary import checks
from freeboundary.arrays import Floats

Function = Callable[[Floats], Floats]


class Law(NamedTuple):
    """The law of z, where the drift is loc + scale·z. A discrete z is a whole number."""

    logpdf: Function
    cdf: Function
    sf: Function
    quantile: Function
    sample: Callable[[int, np.random.Generator], Floats]
    support: tuple[float, ...]
    discrete: bool
    loc: float = 0.0
    scale: float = 1.0
    corners: tuple[float, ...] = ()
    """Known kinks and jumps, which saves searching for them."""


def describe(law: Any) -> Law:
    """Raise ValueError unless this is one law with valid parameters."""
    if hasattr(law, "dist"):  # A new-style law has dropped any mask before it gets here.
        given = [*law.args, *law.kwds.values(), *law.dist._updated_ctor_param().values()]
        checks.unmasked("a parameter of the prior", given)
    ends = np.asarray(law.support(), dtype=float)
    if ends.size != 2:
        raise ValueError("the prior must be one law; give numbers, not arrays, as its parameters")
    if np.isnan(ends).any():
        raise ValueError("the prior's parameters are outside the range that scipy.stats allows for that law")
    return _frozen(law) if hasattr(law, "dist") else _new_style(law, tuple(ends.ravel().tolist()))


def _new_style(law: Any, support: tuple[float, ...]) -> Law:
    # The base class is not exported, and asking a truncated law for its pmf raises.
    discrete = any(base.__name__ == "DiscreteDistribution" for base in type(law).__mro__)
    logpdf = law.logpmf if discrete else law.logpdf
    return Law(logpdf, law.cdf, law.ccdf, law.icdf, lambda n, rng: law.sample(n, rng=rng), support, discrete)


def _frozen(law: Any) -> Law:
    family, discrete = law.dist, isinstance(law.dist, stats.rv_discrete)
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = dict(zip(names, law.args, strict=False)) | law.kwds
    shapes = {name: np.squeeze(value)[()] for name, value in given.items()}
    loc, scale = float(shapes.pop("loc", 0)), float(shapes.pop("scale", 1))
    return Law(
        logpdf=partial(family.logpmf if discrete else family.logpdf, **shapes),
        cdf=partial(family.cdf, **shapes),
        sf=partial(family.sf, **shapes),
        quantile=partial(family.ppf, **shapes),
        sample=lambda n, rng: family.rvs(size=n, random_state=rng, **shapes),
        support=tuple(map(float, family.support(**shapes))),
        discrete=discrete,
        loc=loc,
        scale=scale,
        corners=tuple(
            shapes.values() if family.name in ("triang", "trapezoid") else getattr(family, "_hbins", ())
        ),
    )


def label(law: Any) -> str:
    if not hasattr(law, "dist"):
        return str(law)
    arguments = [*map(str, law.args), *(f"{name}={value}" for name, value in law.kwds.items())]
    name = law.dist.name if law.dist.name != "Distribution" else type(law.dist).__name__
    return f"{name}({', '.join(arguments)})"
