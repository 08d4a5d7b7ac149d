"""The stretch of time on which the equations are solved, and the boundaries that stand beyond it."""

import math
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.integral.clock import Clock, nodes
from freeboundary.methods.integral.curves import Curves
from freeboundary.problems.filtering import posterior_at, signal_at
from freeboundary.problems.late import late_offsets
from freeboundary.problems.scales import log_distances
from freeboundary.problems.standard import StandardTest

# In units of the handover time: the equations are solved up to the first, with given boundaries to the second.
SOLVED, GIVEN = 1.5, 3.0
SCAN_RATIO = 3.0


class Window(NamedTuple):
    clock: Clock
    handover: float
    """The time after which the two-point boundaries are close enough; infinite if they are never used."""
    late_error: float
    """The predicted error of those boundaries."""
    layer: float
    """The time before the horizon within which the boundaries close like √(τ·log(1/τ))."""
    reach: float
    """The half-width in x that the region would have at the horizon if it stayed narrow."""


def choose_window(test: StandardTest, tol: float, to_horizon: bool = False) -> Window:
    horizon, scale = test.horizon, test.time_scale
    # With heavy tails the boundaries may go on moving in log t for ever, and t = 0 cannot be asked.
    origin = 1e-5 * tol * min(horizon, scale) if test.heavy_tails else 0.0
    layer = reach = 0.0
    if horizon < math.inf:
        slope, reach = _slope_and_reach(test, horizon)
        layer = min(0.01 * horizon, reach**2, slope**-2)
    if layer <= 1e-3 * horizon and not to_horizon:
        handover, late_error = _settling(test, tol)
        if GIVEN * handover < 0.9 * horizon:
            return Window(Clock(origin, origin or min(scale, handover), math.inf), handover, late_error, 0, 0)
    return Window(Clock(origin, origin or scale, horizon), math.inf, 0, layer, reach)


def _slope_and_reach(test: StandardTest, t: float) -> tuple[float, float]:
    times = np.array([t])
    x = test.decision.signal(times, np.array([test.kink]))
    decision = posterior_at(test.decision, times, x)
    weight = posterior_at(test.belief, times, x).log_total - decision.log_total if test.reweighted else [0.0]
    price = 2 * test.cost * (1 / test.false_positive_loss + 1 / test.false_negative_loss)
    slope = float(decision.slope[0])
    return slope, slope / price * math.exp(min(-weight[0], 200))


def _settling(test: StandardTest, tol: float) -> tuple[float, float]:
    """The time from which the late boundaries' predicted error stays well below `tol`, and that error."""
    loss = test.start_weight * max(test.false_positive_loss, test.false_negative_loss)
    first = 1e-3 * min(test.time_scale, test.horizon)
    last = min(max(10 * loss / test.cost, test.time_scale) / tol, SCAN_RATIO * test.horizon)
    t = first * SCAN_RATIO ** np.arange(math.log(last / first, SCAN_RATIO) + 1)
    error, width = _late_error(test, t)
    unsettled = np.flatnonzero(error[:-1] > np.minimum(tol / 20, 1e-3 * width[:-1]))
    settled = unsettled[-1] + 1 if unsettled.size else 0
    return float(t[settled]), float(error[settled:].max())


def _late_error(test: StandardTest, t: Floats) -> tuple[Floats, Floats]:
    """What the two-point test leaves out at each time, in log-odds, and its region's width."""
    offsets = late_offsets(test, t)
    width = offsets[1] - offsets[0]
    kink = signal_at(test.decision, t, test.kink)
    slope = posterior_at(test.decision, t, kink).slope
    x = kink + np.vstack([offsets / slope, np.zeros(t.size)])
    decision = posterior_at(test.decision, t, x)
    log_costs = 2 * np.log(decision.slope)[None]
    if test.reweighted:
        log_costs = log_costs + log_distances(posterior_at(test.belief, t, x), decision)
    # The costs vary across the region and during a stay in it, and the given boundaries come to an end.
    across = np.abs(log_costs[:, :2] - log_costs[:, 2:]).max(axis=(0, 1))
    stay = (width / slope) ** 2 / (4 + width)
    during = np.abs(np.gradient(log_costs[:, 2], math.log(SCAN_RATIO), axis=1)).max(axis=0) * stay / t
    cut_off = np.exp(width / 2 - slope**2 * t / 8) * stay / t
    return np.minimum(width, 1) * (across + during + cut_off), width


def given_curves(test: StandardTest, window: Window, degree: int) -> Curves:
    """What the march starts from: the horizon, or else a stretch of the late boundaries."""
    if window.handover == math.inf:
        return Curves.empty(test, window.clock, math.inf, degree)
    clock = window.clock
    early, end = clock.phase(window.handover * np.array([SOLVED, GIVEN])).tolist()
    curves = Curves.empty(test, clock, end, degree)
    phases = curves.next_phases(early)
    t = clock.time(early) + clock.elapsed(early, phases)
    distances = late_offsets(test, t) / posterior_at(test.decision, t, signal_at(test.decision, t, test.kink)).slope
    # Green's identity needs a closed region, so a panel of no duration takes the boundaries to the kink.
    closed, _ = curves.extended(curves.next_phases(end), distances[:, -1:] * (1 - nodes(degree)))
    return closed.extended(phases, distances)[0]
