"""Solve the panels one by one, from the latest back to the start."""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from freeboundary._ext import potentials
from freeboundary.arrays import Floats
from freeboundary.methods.integral.clock import nodes
from freeboundary.methods.integral.curves import DISTANCES, Curves
from freeboundary.methods.integral.early import far_enough
from freeboundary.methods.integral.window import Window, given_curves
from freeboundary.methods.results import ConvergenceError
from freeboundary.problems.standard import StandardTest

MOST_ATTEMPTS = 1000
SHORTEST_PANEL = 1e-6
NOISE = 1e-10
"""What rounding in the filters can grow to in a boundary that moves fast."""
SIDES = np.array([[-1.0], [1.0]])
_STENCIL, _DIFFERENCES = np.arange(3.0), np.array([[1, 1, 0.5], [0, -1, -1], [0, 0, 0.5]])
_WATCHED = np.array([0, 1, 2, 3, potentials.LOG_JUMP_ROW])


class Resolution(NamedTuple):
    tol: float
    """The error allowed on a panel."""
    degree: int
    step: float
    """The length in log-time of a piece of quadrature, for boundaries that lie close to the kink."""

    @classmethod
    def meeting(cls, tol: float) -> "Resolution":
        degree, step = min(13, round(3 - math.log10(tol))), min(2.2, 1.4 * (tol / 1e-9) ** (1 / 16))
        return cls(max(tol, 3 * NOISE), degree, step)

    def finer(self) -> "Resolution":
        return Resolution(self.tol, self.degree + 2, 0.8 * self.step)


class Marched(NamedTuple):
    curves: Curves
    iterations: int


def march_adaptively(test: StandardTest, window: Window, resolution: Resolution) -> Marched:
    """Shorten a panel until Newton's method converges on it and its last Chebyshev terms are small."""
    curves, total = given_curves(test, window, resolution.degree), 0
    first, longest = window.clock.first_phase, resolution.degree / 4
    length = longest if window.layer else min(longest, 1)
    for _ in range(MOST_ATTEMPTS):
        if curves.edges[-1] == math.inf:
            early = window.clock.phase_before_horizon(window.layer * resolution.tol**0.4)
            phases = curves.next_phases(early)
            guess = _closing_guess(window, phases)
        else:
            left = curves.edges[-1] - first
            length = left / math.ceil(left / length - 0.1) if left > length else left
            phases = curves.next_phases(first + (left - length))
            guess = _extrapolate(curves, phases)
        allowed = _allowed(window, resolution.tol, phases)
        longer, iterations = _solve_panel(curves, phases, guess, resolution, allowed)
        total += iterations
        if curves.edges[-1] == math.inf:
            if not iterations:
                break
            curves = longer
            continue
        excess = _excess(longer.panels[-1], allowed) if iterations else math.inf
        if excess <= 1:
            curves = longer
            if curves.edges[-1] == first or far_enough(curves, window.beginning, resolution.tol):
                return Marched(curves, total)
        length = min(longest, length * max(0.4, 0.85 * max(excess, 1e-3) ** (-1 / resolution.degree)))
        if length < SHORTEST_PANEL:
            break
    if curves.origin < window.beginning.covered:  # The estimate says whether this is early enough.
        return Marched(curves, total)
    raise _stalled(curves)


def march_along(guide: Curves, window: Window, edges: Iterable[float], resolution: Resolution) -> Marched:
    """Solve on panels with these early edges, starting Newton's method from another solution."""
    curves, total = given_curves(guide.test, window, resolution.degree), 0
    for early in edges:
        phases = curves.next_phases(early)
        guess = guide.sample(phases)[DISTANCES]
        allowed = _allowed(window, resolution.tol, phases)
        longer, iterations = _solve_panel(curves, phases, guess, resolution, allowed)
        if not iterations and curves.origin < window.beginning.covered:
            break
        if not iterations:
            raise _stalled(curves)
        curves, total = longer, total + iterations
    return Marched(curves, total)


def _solve_panel(curves: Curves, phases: Floats, guess: Floats, resolution: Resolution, allowed: float) -> tuple[Curves, int]:
    height = 0.0
    if len(curves.panels):
        lower, upper, guess[0, -1], guess[1, -1] = curves.panels[-1, :4, 0].tolist()
        height = max(-lower, upper)
    longer, collocation = curves.extended(phases, guess)
    # Boundaries far from the kink make the kernels peak sharply.
    step = resolution.step / math.sqrt(1 + height / 6)
    return longer, collocation.solve(step, max(resolution.tol / 2, NOISE), max(allowed, 10 * NOISE))


def _allowed(window: Window, tol: float, phases: Floats) -> float:
    """Errors made within the closing layer fade on the way out, and those before `covered` weigh little."""
    slack = 1.0
    if window.layer:
        slack = math.exp(phases[0] - window.clock.phase_before_horizon(window.layer))
    if window.beginning.covered:
        slack = max(slack, window.beginning.covered / window.clock.time(phases[-1]))
    return max(tol, min(1e-4, tol * slack))


def _closing_guess(window: Window, phases: Floats) -> Floats:
    """The leading term of the boundaries' expansion at the horizon."""
    remaining = window.clock.last_age / (1 + np.exp(phases[:-1]) / window.clock.last_age)
    distance = np.sqrt(2 * remaining * np.log1p(0.5 * window.reach / np.sqrt(remaining)))
    return SIDES * np.append(distance, 0)


def _extrapolate(curves: Curves, phases: Floats) -> Floats:
    """Continue the distances' logs as parabolas, through points that span the last panel's earlier half."""
    early, late = curves.edges[-1], curves.edges[-2]
    spacing = min(late - early, 2) / 4
    logs = np.log(np.abs(curves.sample(early + spacing * _STENCIL)[DISTANCES]))
    here, slope, curvature = (logs @ _DIFFERENCES).T[:, :, None]
    steps = (early - phases) / spacing
    bend = curvature * (steps * (steps + 1))
    return SIDES * np.exp(here + slope * steps + bend / (1 + np.abs(bend)))


def _excess(panel: Floats, allowed: float) -> float:
    """The last Chebyshev terms of the boundaries and of the kink's log strength, over what is allowed."""
    *offsets, lower, upper, jump = np.abs(panel[_WATCHED] @ _last_terms(panel.shape[1] - 1)).max(axis=1).tolist()
    low_odds, high_odds, low, high = panel[:4, 0].tolist()
    in_x = max(lower / -low, upper / high) * min(1, high_odds - low_odds)
    # A boundary must also be smooth beside the distance that x diffuses, or the next panel has no solution.
    diffusion = math.sqrt(panel[potentials.ELAPSED_ROW, -1])
    return max(max(*offsets, jump, in_x) / allowed, 1e3 * max(lower, upper) / diffusion)


@cache
def _last_terms(degree: int) -> Floats:
    """Takes values at the nodes to the last coefficient, and a tenth of the one before."""
    terms = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * nodes(degree) - 1, degree))
    return np.asarray(terms[-2:].T * [0.1, 1])


def _stalled(curves: Curves) -> ConvergenceError:
    return ConvergenceError(
        f"the integral equations could not be solved before t = {curves.origin:.6g}; "
        "raise tol, or use fb.CrankNicolson()"
    )
