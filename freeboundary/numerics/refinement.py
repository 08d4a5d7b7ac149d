"""Refining to a tolerance."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


class ConvergenceError(RuntimeError):
    """A solver could not reach the accuracy that was asked of it.

    Examples
    --------
    A payoff that grows for ever has no finite value:

    >>> fb.solve(fb.StoppingProblem(lambda t, x: x**2, 1, horizon=np.inf, start=0))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    freeboundary.numerics.refinement.ConvergenceError: ...does not settle...
    """


def refine(attempts: Iterable[T], error: Callable[[T], float], tol: float, what: str) -> T:
    """The first attempt whose error is within `tol`. Pass a generator, so that no later one is made.

    `what` is the subject of the message when the attempts run out, such as "the integral equations".
    """
    best = math.inf
    for attempt in attempts:
        if (found := error(attempt)) <= tol:
            return attempt
        best = min(best, found)  # A NaN is never the less.
    if best == math.inf:
        raise ConvergenceError(f"{what} found no estimate of the error, so tol={tol:g} was not met")
    raise ConvergenceError(
        f"{what} reached an estimated error of {best:.1e}, not tol={tol:g}; raise tol above that"
    )
