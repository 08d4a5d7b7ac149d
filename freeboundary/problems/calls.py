"""Calling a user's function of time and one other variable on arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks
from freeboundary.arrays import Floats


def checked_call(
    name: str, function: Callable[[Floats, Floats], ArrayLike], t: Floats, x: Floats, variable: str = "x"
) -> Floats:
    """At two-dimensional t and x. Axes along which the result was not computed have length 1."""
    name = f"{name}(t, {variable})"
    try:
        given = function(t.copy(), x.copy())
    except Exception as error:
        error.add_note(f"{name} is called on arrays, here of shapes {t.shape} and {x.shape}.")
        raise
    result = np.asarray(checks.unmasked(name, given))
    if result.dtype.kind not in "fiub":
        raise TypeError(f"{name} must return real numbers, not {given!r:.60}")
    result = np.array(result, np.float64, copy=None, order="C", ndmin=2)
    if result.shape != x.shape and not _fits(result.shape, np.broadcast(t, x).shape):
        raise ValueError(
            f"{name} returned the shape {np.shape(given)} for t from {t.min():g} to {t.max():g} and "
            f"{variable} from {x.min():g} to {x.max():g}; it must broadcast with {t.shape} and {x.shape}"
        )
    return result


def _fits(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] in (1, whole[0]) and shape[1] in (1, whole[1])
