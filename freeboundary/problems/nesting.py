"""One solution's value inside another problem's function.

The solver looks far beyond the states that matter before it knows which those are. While it does, a value
that was not solved must neither raise nor be made up. So the function is called twice, with vast numbers of
opposite signs in its place, and any result that changes is unknown.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from freeboundary.arrays import Floats

VAST = 1e30


class Unsolved(ValueError):
    """A solution was asked for a state that it did not solve."""


@dataclass
class Placeholder:
    """What a solution gives for the states that it did not solve."""

    number: float
    used: bool = False


placeholder: ContextVar[Placeholder | None] = ContextVar("placeholder", default=None)


def nan_where_unsolved(function: Callable[[], Floats]) -> Floats:
    given = Placeholder(VAST)
    token = placeholder.set(given)
    try:
        result = function()
        if not given.used:
            return result
        given.number = -VAST
        return np.where(result == function(), result, np.nan)
    finally:
        placeholder.reset(token)
