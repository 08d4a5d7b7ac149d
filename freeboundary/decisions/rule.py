"""Anyone's boundaries."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.problems.looks import ROUNDING, locate
from freeboundary.problems.schedule import schedule

Boundary = ArrayLike | Callable[[Any], ArrayLike]
# A gap of fewer standard deviations than this is two ways of rounding one number.
NO_GAP = 1e-9


@dataclass(frozen=True, init=False, eq=False)
class Rule:
    """Watch X = drift·t + noise·W; accept H0 once X ≤ lower, and H1 once X ≥ upper.

    A boundary is a number or a function of t, and may jump or be infinite. Its jumps, corners and dips are
    found if they last 1e-4 of the horizon; `breaks` names the times of any that may be shorter. With `looks`,
    X is seen only at those times, and a boundary may also be a list with a number for each.

    `undecided` is the verdict for a path that is still between the boundaries at the end: "H0", "H1" or, as
    by default, the "nearer" one's. It must be given if the last look leaves a gap between finite boundaries.
    Under "nearer", a path that has not reached the only finite boundary gets the other verdict, and if both
    are infinite the sign of X decides. Where the boundaries cross, the nearer one always decides.
    """

    lower: Boundary
    upper: Boundary
    horizon: float
    noise: float
    looks: tuple[float, ...] | None
    undecided: str | None
    breaks: tuple[float, ...]

    def __init__(
        self,
        lower: Boundary,
        upper: Boundary,
        horizon: float = math.inf,
        noise: float = 1,
        *,
        looks: ArrayLike | None = None,
        undecided: str | None = None,
        breaks: ArrayLike = (),
    ) -> None:
        checks.one_of("undecided", undecided, (None, "H0", "H1", "nearer"))
        horizon, times = schedule(horizon, looks)
        vars(self).update(
            lower=_checked("lower", lower, times),
            upper=_checked("upper", upper, times),
            horizon=horizon,
            noise=checks.positive("noise", noise),
            looks=times,
            undecided=undecided,
            breaks=_checked_breaks(breaks, horizon),
        )
        both = self.given(np.array(times or [0.0]))
        (below, above), (lowest, highest) = both[:, 0].tolist(), both[:, -1].tolist()
        if below > above:
            raise ValueError(f"lower starts at {below:g}, above upper at {above:g}; swap them")
        if times and undecided is None and math.isfinite(highest - lowest) and self.leaves_gap:
            raise ValueError(
                f"the last look leaves X between {lowest:g} and {highest:g} without a verdict; give "
                'undecided="H0" (not rejected, as in a trial), "H1" or "nearer"'
            )

    @property
    def leaves_gap(self) -> bool:
        """Whether a path can still be between the boundaries at the end."""
        if math.isinf(self.horizon):
            return False
        lower, upper = self.given(np.array(self.looks or [self.horizon]))[:, -1].tolist()
        return bool(upper > lower + NO_GAP * self.noise * math.sqrt(self.horizon))

    def boundaries(self, t: ArrayLike, scale: str = "x") -> tuple[Floats, Floats]:
        """The boundaries in X at `t`. They are infinite between looks, and meet at the horizon."""
        checks.one_of("scale", scale, ("x",))
        times = checks.times(checks.floats("t", t), self.horizon)
        lower, upper = self.at(times.ravel()).reshape(2, *times.shape)
        return lower, upper

    def at(self, t: Floats) -> Floats:
        """`boundaries` for a flat array of times that are known to be valid, with a row for each side."""
        if self.looks is None:
            return self.closed(self.given(t), t >= self.horizon)
        looks = np.array(self.looks)
        index, at_look = locate(looks, t)
        both = self.closed(self.given(looks), looks >= self.horizon)
        return np.where(at_look, both[:, index], [[-math.inf], [math.inf]])

    def given(self, t: Floats) -> Floats:
        """The boundaries as they were given, at any times or, with looks, at all of those."""
        both = np.empty((2, t.size))
        for side, name, boundary in ((0, "lower", self.lower), (1, "upper", self.upper)):
            both[side] = _call(name, boundary, t) if callable(boundary) else boundary
        return both

    def closed(self, both: Floats, last: NDArray[np.bool_]) -> Floats:
        """Make the boundaries meet where they cross, and at the `last` times."""
        for i in (last | (both[0] > both[1])).nonzero()[0]:
            lower, upper = both[:, i].tolist()
            finite = [side for side in (lower, upper) if math.isfinite(side)]
            if lower < upper and self.undecided in ("H0", "H1"):
                both[:, i] = upper if self.undecided == "H0" else lower
            else:
                both[:, i] = sum(finite) / len(finite) if finite else lower if lower == upper else 0
        return both


def _checked_breaks(breaks: ArrayLike, horizon: float) -> tuple[float, ...]:
    if isinstance(breaks, tuple) and not breaks:
        return ()
    times = np.unique(checks.floats("breaks", breaks))
    for outside in times[(times < 0) | (times > horizon * (1 + ROUNDING))][:1]:
        raise ValueError(f"breaks must lie between 0 and the horizon, {horizon:g}, not at {outside:g}")
    return tuple(times.tolist())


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
