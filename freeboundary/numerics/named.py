"""The points that a function names in its code, which no sampling is sure to hit."""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from freeboundary.arrays import Floats

# More points than this from one operation are a grid of the function's own, which sampling sees.
MOST_NAMED = 100_000

_COMPARISONS = {
    np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal,
    np.maximum, np.minimum, np.fmax, np.fmin,
}  # fmt: skip
_TURNING_AT_ZERO = {np.absolute, np.fabs, np.sign, np.signbit, np.heaviside, np.square, np.power}
_TO_WHOLE = {np.floor, np.ceil, np.rint, np.trunc}
# The arguments that meet each other in numpy's functions; they come first, in this order.
_MEETINGS: dict[Callable[..., Any], tuple[str, ...]] = {
    np.isin: ("element", "test_elements"),
    np.isclose: ("a", "b"),
    np.allclose: ("a", "b"),
    np.interp: ("x", "xp"),
    np.searchsorted: ("a", "v"),
    np.digitize: ("x", "bins"),
    np.clip: ("a", "a_min", "a_max"),
}


def named_points(f: Callable[[Floats], object], low: float, high: float) -> Floats:
    """The points of [low, high], sorted, at which f's argument meets a constant in a comparison or look-up.

    They are also seen through affine arithmetic, as in `abs(365 * t - days) < 1e-9` or `t % 0.25 == 0`, but
    not through `np.asarray(t)`. f is called once. If it fails, the points that it had named are returned.
    """
    notes = _Notes(low, high, [np.zeros(0)])
    last = high if math.isfinite(high) else low + 1
    spy = _Spy.of(low + (last - low) * np.array([0.25, 0.5, 0.75]), _Lines(np.ones(1), np.zeros(1), notes))
    # A real fault of f shows again when it is called with a plain array.
    with np.errstate(all="ignore"), contextlib.suppress(Exception):
        f(spy)
    points = np.unique(np.concatenate(notes.points))
    return points[(low <= points) & (points <= high) & np.isfinite(points)]


class _Notes(NamedTuple):
    low: float
    high: float
    points: list[Floats]


class _Lines(NamedTuple):
    """Each element of an array is slope·t + offset, for one of these pairs."""

    slopes: Floats
    offsets: Floats
    notes: _Notes

    def meet(self, constants: Floats) -> None:
        if constants.size * self.slopes.size <= MOST_NAMED:
            self.notes.points.append(((constants[:, None] - self.offsets) / self.slopes).ravel())

    def mapped(self, factors: Floats | float, terms: Floats | float) -> "_Lines | None":
        """The lines times any of the factors, plus any of the terms."""
        factors, terms = np.reshape(factors, (-1, 1)), np.reshape(terms, (-1, 1))
        if factors.size * terms.size * self.slopes.size > MOST_NAMED:
            return None
        slopes, offsets = np.broadcast_arrays(factors * self.slopes, factors * self.offsets + terms)
        return _Lines(slopes.ravel(), offsets.ravel(), self.notes)

    def multiples(self, period: float) -> Floats:
        """The multiples of `period` that the lines pass, and the one before."""
        ends = (np.outer([self.notes.low, self.notes.high], self.slopes) + self.offsets) / period
        if not ends.max() - ends.min() < MOST_NAMED:
            return np.zeros(0)
        return period * np.arange(math.floor(ends.min()), math.floor(ends.max()) + 1.0)


class _Spy(np.ndarray[Any, Any]):
    """An array that is affine in the argument, and notes the constants that it meets."""

    lines: _Lines | None

    @classmethod
    def of(cls, values: Any, lines: _Lines | None) -> Any:
        if lines is None:
            return values
        spy = np.asarray(values).view(cls)
        spy.lines = lines
        return spy

    def __array_finalize__(self, source: Any) -> None:
        self.lines = getattr(source, "lines", None)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        targets = options.get("out", ())
        if targets:
            options["out"] = tuple(map(_plain, targets))
        lines = _traced(ufunc, inputs) if method in ("__call__", "outer") else None
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        if len(targets) == 1 and isinstance(targets[0], _Spy):
            targets[0].lines = lines
        return _Spy.of(result, lines)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Iterable[type],
        args: Iterable[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        if names := _MEETINGS.get(function):
            given = dict(zip(names, args, strict=False)) | dict(kwargs)
            _meet([given.get(name) for name in names])
            return function(*map(_plain, args), **{name: _plain(value) for name, value in kwargs.items()})
        return super().__array_function__(function, types, args, kwargs)

    def round(self, decimals: Any = 0, out: Any = None) -> Any:
        """Rounding before a comparison is meant to change nothing."""
        if self.lines:
            self.lines.meet(self.lines.multiples(10.0**-decimals))
        return _Spy.of(_plain(self).round(decimals, out), self.lines)


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, _Spy) else value


def _constants(value: Any) -> Floats:
    try:
        return np.unique(np.asarray(value, float))
    except (TypeError, ValueError):
        return np.zeros(0)


def _meet(values: Iterable[Any]) -> None:
    spies = [value.lines for value in values if isinstance(value, _Spy) and value.lines]
    for value in values:
        if not isinstance(value, _Spy):
            for lines in spies:
                lines.meet(_constants(value))
    if len(spies) == 2 and (difference := _sum(spies[0], spies[1], -1)):
        difference.meet(np.zeros(1))


def _sum(one: _Lines, other: _Lines, sign: int) -> _Lines | None:
    if min(one.slopes.size, other.slopes.size) > 1:
        return None
    return _Lines(one.slopes + sign * other.slopes, one.offsets + sign * other.offsets, one.notes)


def _traced(ufunc: np.ufunc, inputs: tuple[Any, ...]) -> _Lines | None:
    """Note the points that this operation names, and give the lines of its result if that is affine."""
    first, second = (getattr(value, "lines", None) for value in (*inputs, None)[:2])
    lines: _Lines | None = first or second
    if ufunc in _COMPARISONS or ufunc.__name__ == "clip":
        _meet(inputs)
    elif first and ufunc in _TURNING_AT_ZERO:
        first.meet(np.zeros(1))
    elif lines and ufunc in _TO_WHOLE:
        lines.meet(lines.multiples(1))
    elif lines and ufunc in (np.negative, np.positive):
        return lines.mapped(ufunc(1.0), 0)
    elif first and second:
        return _sum(first, second, ufunc(0, 1)) if ufunc in (np.add, np.subtract) else None
    elif lines and len(inputs) == 2:
        return _with_constants(ufunc, lines, _constants(inputs[1 if first else 0]), leads=bool(first))
    return None


def _with_constants(ufunc: np.ufunc, lines: _Lines, constants: Floats, leads: bool) -> _Lines | None:
    if ufunc is np.add:
        return lines.mapped(1, constants)
    if ufunc is np.subtract:
        return lines.mapped(1, -constants) if leads else lines.mapped(-1, constants)
    if ufunc is np.multiply:
        return lines.mapped(constants, 0)
    if ufunc is np.divide and leads:
        return lines.mapped(1 / constants, 0)
    if ufunc in (np.remainder, np.fmod) and leads and constants.size == 1:
        multiples = lines.multiples(constants[0])
        lines.meet(multiples)
        return lines.mapped(1, -multiples) if multiples.size else None
    return None
