"""Anyone's boundaries."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.problems.looks import locate
from freeboundary.problems.schedule import schedule

Boundary = ArrayLike | Callable[[Any], ArrayLike]


@dataclass(frozen=True, init=False, eq=False)
class Rule:
    """Watch X = drift·t + noise·W; accept H0 once X ≤ lower, and H1 once X ≥ upper.

    A boundary is a number or a function of t, and may jump or be infinite. With `looks`, X is seen only at
    those times, and a boundary may also be a list with a number for each. At the horizon, or where the
    boundaries cross, the nearer one decides. If just one is infinite there, a path that has not reached the
    other gets the infinite one's verdict; if both are, the sign of X decides.
    """

    lower: Boundary
    upper: Boundary
    horizon: float
    noise: float
    looks: tuple[float, ...] | None

    def __init__(
        self,
        lower: Boundary,
        upper: Boundary,
        horizon: float = math.inf,
        noise: float = 1,
        *,
        looks: ArrayLike | None = None,
    ) -> None:
        horizon, times = schedule(horizon, looks)
        vars(self).update(
            lower=_checked("lower", lower, times),
            upper=_checked("upper", upper, times),
            horizon=horizon,
            noise=checks.positive("noise", noise),
            looks=times,
        )
        below, above = self._given(np.array(times[:1] if times else [0.0]))[:, 0].tolist()
        if below > above:
            raise ValueError(f"lower starts at {below:g}, above upper at {above:g}; swap them")

    def boundaries(self, t: ArrayLike, scale: str = "x") -> tuple[Floats, Floats]:
        """The boundaries in X at `t`. They are infinite between looks, and meet at the horizon."""
        checks.one_of("scale", scale, ("x",))
        times = checks.times(checks.floats("t", t), self.horizon)
        lower, upper = self.at(times.ravel()).reshape(2, *times.shape)
        return lower, upper

    def at(self, t: Floats) -> Floats:
        """`boundaries` for a flat array of times that are known to be valid, with a row for each side."""
        if self.looks is None:
            return self._closed(t, self._given(t))
        looks = np.array(self.looks)
        index, at_look = locate(looks, t)
        return np.where(at_look, self._closed(looks, self._given(looks))[:, index], [[-math.inf], [math.inf]])

    def _given(self, t: Floats) -> Floats:
        both = np.empty((2, t.size))
        for side, name, boundary in ((0, "lower", self.lower), (1, "upper", self.upper)):
            values = _call(name, boundary, t) if callable(boundary) else np.asarray(boundary)
            both[side] = values if values.ndim == 0 else values[: t.size]
        return both

    def _closed(self, t: Floats, both: Floats) -> Floats:
        for i in ((t >= self.horizon) | (both[0] > both[1])).nonzero()[0]:
            lower, upper = both[:, i].tolist()
            finite = [side for side in (lower, upper) if math.isfinite(side)]
            both[:, i] = sum(finite) / len(finite) if finite else lower if lower == upper else 0
        return both


def _checked(name: str, boundary: Boundary, looks: tuple[float, ...] | None) -> Boundary:
    if callable(boundary):
        return boundary
    values = checks.floats(name, boundary, infinite=True)
    if values.ndim and values.shape != (len(looks or ()),):
        raise ValueError(f"{name} must be a number, a function of t or, with looks, one number for each look")
    return tuple(values.tolist()) if values.ndim else float(values)


def _call(name: str, boundary: Callable[[Any], ArrayLike], t: Floats) -> Floats:
    try:
        given: object = boundary(t)
    except (TypeError, ValueError):  # Written for one time at once, with `math` or an `if`.
        given = [boundary(time) for time in t.tolist()]
    values = checks.floats(f"{name}(t)", given, infinite=True)
    if values.ndim and values.shape != t.shape:
        raise ValueError(f"{name}(t) must give one number for each time, not shape {values.shape}")
    return values
