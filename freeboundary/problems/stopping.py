"""Optimal stopping of any one-dimensional diffusion."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks
from freeboundary.arrays import Floats

Coefficient = float | Callable[[Floats, Floats], ArrayLike]
COEFFICIENTS = ("volatility", "drift", "discount", "running", "payoff")


@dataclass(frozen=True, repr=False)
class StoppingProblem:
    """Choose when to stop dX = drift·dt + volatility·dW, by the `horizon`, which may be infinite.

    The objective is the expected `payoff` at the stop plus the integral of `running` until then, both
    discounted at the rate `discount`. It is maximised unless `minimize` is set. Each coefficient is a number
    or a function f(t, x) of two arrays that broadcast, whose result need only broadcast too.

    `start` is the state, or an interval (low, high) of states, at which `tol` bounds the error of the value.
    At a finite end of `domain` that the process can reach, it stops and takes the payoff.
    """

    payoff: Coefficient
    volatility: Coefficient
    _: KW_ONLY
    horizon: float
    start: float | tuple[float, float]
    drift: Coefficient = 0
    discount: Coefficient = 0
    running: Coefficient = 0
    domain: tuple[float, float] = (-math.inf, math.inf)
    minimize: bool = False

    def __post_init__(self) -> None:
        clean = vars(self)
        for name in COEFFICIENTS:
            if not callable(clean[name]):
                clean[name] = checks.number(name, clean[name])
        if not callable(self.volatility) and self.volatility < 0:
            raise ValueError(f"volatility must be zero or positive, not {self.volatility:g}")
        checks.one_of("minimize", self.minimize, (False, True))
        clean["horizon"] = checks.positive("horizon", self.horizon, infinite=True)
        clean["domain"] = low, high = _pair("domain", self.domain, infinite=True)
        if low == high:
            raise ValueError(f"domain must be (low, high) with low below high, not {self.domain}")
        one = isinstance(self.start, float | int) or np.ndim(self.start) == 0
        clean["start"] = checks.number("start", self.start) if one else _pair("start", self.start)
        if self.starts[0] < low or self.starts[1] > high:
            raise ValueError(
                f"start={self.start} lies outside domain={self.domain}; move it or widen the domain"
            )

    @property
    def starts(self) -> tuple[float, float]:
        """`start` as an interval."""
        return self.start if isinstance(self.start, tuple) else (self.start, self.start)

    @property
    def sign(self) -> float:
        """What the objective is multiplied by to make it one to maximise."""
        return -1.0 if self.minimize else 1.0

    def sample(self, name: str, t: Floats, x: Floats) -> Floats:
        """A coefficient at two-dimensional t and x. Axes along which it was not computed have length 1."""
        coefficient = getattr(self, name)
        if not callable(coefficient):
            return np.array(coefficient, ndmin=2)
        try:
            given = coefficient(t.copy(), x.copy())
        except Exception as error:
            error.add_note(f"{name}(t, x) is called on arrays, here of shapes {t.shape} and {x.shape}.")
            raise
        result = np.asarray(checks.unmasked(f"{name}(t, x)", given))
        if result.dtype.kind not in "fiub":
            raise TypeError(f"{name}(t, x) must return real numbers, not {given!r:.60}")
        result = np.array(result, np.float64, copy=None, order="C", ndmin=2)
        if result.shape != x.shape and not _fits(result.shape, np.broadcast(t, x).shape):
            raise ValueError(
                f"{name}(t, x) returned the shape {np.shape(given)} for t from {t.min():g} to {t.max():g} "
                f"and x from {x.min():g} to {x.max():g}; it must broadcast with {t.shape} and {x.shape}"
            )
        return result

    def evaluate(self, name: str, t: Floats, x: Floats) -> Floats:
        """As `sample`, but the values must be finite."""
        values = self.sample(name, t, x)
        if callable(getattr(self, name)):
            require_finite(name, values, t, x)
        return values

    def __repr__(self) -> str:
        shown = (f"{name}={'f(t, x)' if callable(value) else value}" for name, value in vars(self).items())
        return f"StoppingProblem({', '.join(shown)})"


def require_finite(name: str, values: Floats, t: Floats, x: Floats) -> None:
    if np.count_nonzero(np.isfinite(values)) < values.size:
        values, t, x = np.broadcast_arrays(values, t, x)
        bad = np.flatnonzero(~np.isfinite(values))[0]
        raise ValueError(
            f"{name}(t, x) returned {values.flat[bad]} at t={t.flat[bad]:g}, x={x.flat[bad]:g}; "
            "make it finite there, or narrow the domain"
        )


def _pair(name: str, value: Any, *, infinite: bool = False) -> tuple[float, float]:
    if not (isinstance(value, tuple) or np.ndim(value) == 1) or len(value) != 2:
        raise ValueError(f"{name} must be an interval (low, high), not {value!r:.60}")
    low, high = (checks.number(name, end, infinite=infinite) for end in value)
    if low > high:
        raise ValueError(f"{name} must be (low, high) with low below high, not {(low, high)}")
    return low, high


def _fits(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] in (1, whole[0]) and shape[1] in (1, whole[1])
