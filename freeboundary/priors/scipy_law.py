"""scipy.stats has two generations of laws; this gives them one face."""

import copyreg
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from freeboundary.arrays import Floats

Function = Callable[[Floats], Floats]
# Families whose shape parameters are the corners of the density.
_CORNERED = ("triang", "trapezoid")


class Law(NamedTuple):
    """The law of z, where the drift is loc + scale·z. A discrete z is a whole number."""

    logpdf: Function
    cdf: Function
    sf: Function
    quantile: Function
    support: tuple[float, float]
    discrete: bool
    loc: float = 0.0
    scale: float = 1.0
    corners: tuple[float, ...] = ()
    """Known kinks and jumps, which saves searching for them."""


def describe(law: Any) -> Law:
    """Raise ValueError unless this is one law with valid parameters."""
    ends = np.asarray(law.support(), dtype=float)
    if ends.size != 2:
        raise ValueError("the prior must be one law; give numbers, not arrays, as its parameters")
    if np.isnan(ends).any():
        raise ValueError("the prior's parameters are outside the range that scipy.stats allows for that law")
    if not hasattr(law, "dist"):
        discrete = hasattr(law, "pmf") and any(law.pmf(whole) > 0 for whole in _likely_wholes(law))
        logpdf = law.logpmf if discrete else law.logpdf
        return Law(logpdf, law.cdf, law.ccdf, law.icdf, tuple(ends.ravel().tolist()), discrete)
    family, discrete = law.dist, isinstance(law.dist, stats.rv_discrete)
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    shapes = {name: np.asarray(value).squeeze()[()] for name, value in [*zip(names, law.args, strict=False), *law.kwds.items()]}
    loc, scale = float(shapes.pop("loc", 0)), float(shapes.pop("scale", 1))
    methods = family.logpmf if discrete else family.logpdf, family.cdf, family.sf, family.ppf
    logpdf, cdf, sf, quantile = (partial(method, **shapes) for method in methods)
    low, high = map(float, family.support(**shapes))
    corners = family._hbins if isinstance(family, stats.rv_histogram) else shapes.values() if family.name in _CORNERED else ()
    return Law(logpdf, cdf, sf, quantile, (low, high), discrete, loc, scale, tuple(map(float, corners)))


def _likely_wholes(law: Any) -> list[float]:
    median = float(np.squeeze(law.median()))
    return [median] if math.isfinite(median) and median.is_integer() else []


def label(law: Any) -> str:
    if not hasattr(law, "dist"):
        return str(law)
    arguments = [*map(str, law.args), *(f"{name}={value}" for name, value in law.kwds.items())]
    name = law.dist.name if law.dist.name != "Distribution" else type(law.dist).__name__
    return f"{name}({', '.join(arguments)})"


def _reduce_normal(law: Any) -> tuple[Any, ...]:
    return copyreg._reconstructor, (type(law), object, None), vars(law)  # type: ignore[attr-defined]


# By default a stats.Normal, even one inside another law, is unpickled as the standard normal.
copyreg.pickle(stats.Normal, _reduce_normal)
