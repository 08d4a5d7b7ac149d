"""Boundaries in z that a path with no drift crosses with given chances. Times are shares of the horizon."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from _freeboundary.decisions.survival import Survival
from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import REACH, Drifts
from freeboundary.decisions.diffusion.looks import stops_under_drifts

ACCURACY = 1e-11
# A chance below this is beyond the quadrature. The bound that ignores earlier looks then stands for it.
SLIGHTEST = 1e-13
_NO_DRIFT = np.zeros(1)


def lan_demets(shares: Floats, level: float, pocock: bool) -> Floats:
    """The error that one side has spent by each look."""
    if pocock:
        return level * np.log1p((math.e - 1) * shares)
    return np.asarray(2 * ndtr(ndtri(level / 2) / np.sqrt(shares)))


def own_errors(design: Callable[[float], float], shares: Floats, alpha: float | None) -> Floats:
    spent = np.array([checks.number("design(share)", design(share)) for share in shares.tolist()])
    if (np.diff(spent, prepend=0) < 0).any() or not 0 < spent[-1] < 1:
        raise ValueError("design must give the error spent so far, which rises from 0 to an alpha below 1")
    if alpha is not None and not math.isclose(spent[-1], alpha, rel_tol=1e-6):
        raise ValueError(f"design spends {spent[-1]:g} in all but alpha is {alpha:g}; leave alpha out")
    return spent


def scaled(shares: Floats, shape: Floats, level: float, two_sided: bool) -> Floats:
    """The multiple of `shape`, which falls to 1, that is crossed with the chance `level`."""

    def excess(factor: float) -> float:
        upper = factor * shape * np.sqrt(shares)
        both = np.array([-upper if two_sided else np.full(upper.size, -math.inf), upper])
        return float(stops_under_drifts(shares, both, Drifts(_NO_DRIFT), ACCURACY)[0, 1].sum() - level)

    return _between(excess, -ndtri(level), -ndtri(level / shares.size)) * shape


def by_spending(shares: Floats, spent: Floats, two_sided: bool) -> Floats:
    """The upper boundary that has been crossed with the chances `spent` by each look."""
    z, steps, roots = np.empty(shares.size), np.diff(spent, prepend=0), np.sqrt(shares)
    survival = Survival(shares[0], -REACH * roots[0], REACH * roots[0], ACCURACY)
    for k, (step, root) in enumerate(zip(steps, roots, strict=True)):

        def excess(height: float, step: float = step, root: float = root) -> float:
            return float(survival.under_drifts(_NO_DRIFT, -math.inf, height * root)[2, 0] - step)

        # Earlier looks can only have taken paths away, and at most those that they spent on either side.
        lowest, highest = -ndtri(spent[k] + two_sided * (spent[k] - step)), -ndtri(step)
        z[k] = highest if step < SLIGHTEST else _between(excess, lowest, highest)
        if k + 1 < shares.size:
            reach = min(z[k], REACH)
            survival.advance(-(reach if two_sided else REACH) * root, reach * root, shares[k + 1])
    return z


def _between(falling: Callable[[float], float], low: float, high: float) -> float:
    """The root within exact bounds, which rounding may put on either."""
    if falling(high) >= 0:
        return float(high)
    return float(low if falling(low) <= 0 else brentq(falling, low, high, xtol=ACCURACY))
