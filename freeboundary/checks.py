"""Turn what users pass into numbers and arrays, or say which argument to change and how."""

import math
import operator
from collections.abc import Collection
from typing import Any

import numpy as np

from freeboundary.arrays import Floats


def floats(name: str, value: Any, *, infinite: bool = False) -> Floats:
    """Real numbers of any shape, with no NaN, and finite unless `infinite` allows otherwise."""
    try:
        given = np.asarray(value)
        if given.dtype.kind not in "iufO" or value is None:
            raise TypeError
        array = given.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a real number or an array of them, not {value!r:.60}") from None
    bad = np.isnan(array) if infinite else ~np.isfinite(array)
    if bad.any():
        raise ValueError(f"{name} has the value {array[bad].flat[0]}; give a finite number in its place")
    return array


def number(name: str, value: Any, *, infinite: bool = False) -> float:
    if type(value) in (float, int) and (math.isfinite(value) or (infinite and math.isinf(value))):
        return float(value)
    array = floats(name, value, infinite=infinite)
    if array.ndim:
        raise TypeError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(array)


def positive(name: str, value: Any, *, infinite: bool = False) -> float:
    result = number(name, value, infinite=infinite)
    if result <= 0:
        raise ValueError(f"{name} must be positive, not {result:g}")
    return result


def whole(name: str, value: Any, *, least: int) -> int:
    """A count; 1e6 is as good as 1000000."""
    result = operator.index(value) if isinstance(value, int | np.integer) else number(name, value)
    if isinstance(value, bool) or result != int(result) or result < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(result)


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if not (np.isscalar(value) or value is None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def times(value: Any, horizon: float) -> Floats:
    """Times within [0, horizon]. One that overshoots by rounding alone is taken as the horizon."""
    t = floats("t", value, infinite=math.isinf(horizon))
    outside = (t < 0) | (t > horizon * (1 + 1e-12))
    if outside.any():
        raise ValueError(f"t must lie between 0 and the horizon, {horizon:g}, not at {t[outside].flat[0]:g}")
    return np.asarray(np.minimum(t, horizon))
