"""Options with random exercise schedules and term structures, each both declared and hidden in functions."""

from dataclasses import replace

import numpy as np

import freeboundary as fb
from tests.stopping.known import market, spread
from tests.stopping.rows import call, only_when, put


def _term_structure(rng, expiry, size):
    """A function of time, in steps or in straight pieces, and its breaks."""
    knots = np.sort(rng.uniform(0, expiry, rng.integers(1, 7)))
    heights = size * rng.uniform(0.5, 1.5, knots.size + 1)
    if rng.random() < 0.3:  # One brief event.
        knots, heights = (
            knots[0] + [0, spread(rng, 2e-5, 1e-2) * (expiry - knots[0])],
            size * np.array([1, 4, 1]),
        )
    elif rng.random() < 0.5:
        return lambda t: np.interp(t, knots, heights[1:]), knots
    return lambda t: heights[np.searchsorted(knots, t)], knots


def _schedule(rng, expiry):
    """As `exercise`, and as a function that says whether one may stop."""
    starts = np.sort(rng.uniform(0, 0.98 * expiry, rng.integers(1, 7)))
    if rng.random() < 0.5:
        return starts, lambda t: np.isin(t, [*starts, expiry])
    ends = starts + np.diff(starts, append=expiry) * np.exp(rng.uniform(-6, -0.1, starts.size))
    return (
        np.transpose([starts, ends]),
        lambda t: (
            (t >= expiry)
            | sum((start <= t) & (t <= end) for start, end in zip(starts, ends, strict=True)).astype(bool)
        ),
    )


def draw(seed):
    """The European, declared, hidden and American problems."""
    rng = np.random.default_rng(seed)
    terms, expiry = market(rng), spread(rng, 0.1, 5)
    spot = 100 * np.exp(rng.uniform(-1, 1) * terms["volatility"] * np.sqrt(expiry))
    option, breaks = (put if rng.random() < 0.6 else call)(spot, 100, expiry=expiry, **terms), []
    if rng.random() < 0.6:
        volatility, knots = _term_structure(rng, expiry, terms["volatility"])
        option, breaks = replace(option, volatility=lambda t, s: volatility(t) * s), [*knots]
    if rng.random() < 0.3:
        rate, knots = _term_structure(rng, expiry, terms["rate"])
        option = replace(
            option, discount=lambda t, s: rate(t), drift=lambda t, s: (rate(t) - terms["dividend"]) * s
        )
        breaks += [*knots]
    exercise, open_at = _schedule(rng, expiry)
    american = replace(option, breaks=breaks)
    return (
        replace(american, exercise=[]),
        replace(american, exercise=exercise),
        only_when(open_at, option),
        american,
    )


def excess(seed, tol):
    """The gap between the declared and hidden values, or out of their bounds, in units of tol."""
    european, declared, hidden, american = (fb.solve(each, tol=tol).headline()[1] for each in draw(seed))
    return max(abs(hidden - declared), european - min(declared, hidden), max(declared, hidden) - american) / (
        tol * declared
    )
