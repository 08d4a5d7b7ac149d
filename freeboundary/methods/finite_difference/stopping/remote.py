"""Where a boundary could lie, however far that is from the start.

Every boundary stays near a place where waiting turns from a gain to a loss, or an obstacle has a corner.
"""

import numpy as np
from numpy.typing import NDArray

from freeboundary.methods.finite_difference.stopping.probe import Probe

NUDGE = 0.01
"""Derivatives are differences over this share of the gap between two rungs, or between two times."""
ROUNDING = 1e-15
MOST_ROWS = 64


def turning_points(probe: Probe, name: str, last_time: float) -> NDArray[np.bool_]:
    """For a few times, and each gap between two rungs, whether the obstacle `name` has such a place in it."""
    problem, x = probe.problem, probe.x
    count = max(int(probe.ticks.searchsorted(last_time)), 1) if probe.varying else 1
    rows = slice(0, count, 1 + count // MOST_ROWS)
    volatility, drift, discount, running, value = (
        field[rows] if len(field := probe.fields[each]) > 1 else field
        for each in ("volatility", "drift", "discount", "running", name)
    )
    gaps, t = x[1:] - x[:-1], probe.times(name, probe.t[rows, None])
    dx = NUDGE * np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    below, above = problem.sample(name, t, (x - dx)[None]), problem.sample(name, t, (x + dx)[None])
    slope, curvature = (above - below) / (2 * dx), (above + below - 2 * value) / dx**2
    slope_noise = ROUNDING * (np.abs(value) + np.abs(x * slope)) / dx
    diffusion = volatility**2 / 2
    source = diffusion * curvature + drift * slope - discount * value + running
    noise = slope_noise * (4 * diffusion / dx + np.abs(drift) + np.abs(discount) * dx)
    if len(value) > 1:
        dt = NUDGE**2 * np.diff(probe.ticks)[rows, None]
        source = source + (value - problem.sample(name, np.maximum(t - dt, 0), x[None])) / dt
        noise = noise + ROUNDING * np.abs(value) * (1 + t / dt) / dt + NUDGE**2 * np.abs(discount * value)
    coarseness = np.fmin(np.abs(curvature / slope) * dx, 1) ** 2 + NUDGE**2 * (curvature != 0)
    noise = noise + coarseness * (
        diffusion * np.abs(curvature)
        + np.abs(drift) * np.fmin(np.abs(slope), np.abs(curvature) * dx / NUDGE**2)
    )

    # A sign that is lost in the noise changes nothing, but a true tie counts as waiting.
    source = source * (problem.sign if name == "payoff" else -problem.sign)
    known = (np.abs(source) > noise) | ((source == 0) & (running == 0))
    latest = np.maximum.accumulate(np.where(known, np.arange(x.size), known.argmax(axis=1)[:, None]), axis=1)
    loses = np.take_along_axis(source < 0, latest, axis=1)

    smooth = 3 * gaps * np.maximum(np.abs(curvature[:, 1:]), np.abs(curvature[:, :-1])) + 8 * (
        slope_noise[:, 1:] + slope_noise[:, :-1]
    )
    chord = (value[:, 1:] - value[:, :-1]) / gaps
    corner = np.maximum(np.abs(chord - slope[:, 1:]), np.abs(chord - slope[:, :-1])) > smooth
    return np.asarray((loses[:, 1:] != loses[:, :-1]) | corner)
