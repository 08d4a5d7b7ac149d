"""The problems of data/stopping.json and data/structure.json, by row."""

from dataclasses import replace

import numpy as np

import freeboundary as fb
from tests.stopping.known import INF

put, call, Problem = fb.gallery.american_put, fb.gallery.american_call, fb.StoppingProblem
QUARTERS, DAY = np.arange(1, 5) / 4, 1 / 365
SMALL_PUT, DEEP_CALL = put(36, 40, 0.06, 0, 0.2), call(140, 85, 0.048, 0.037, 0.25, 5)


def only_when(open_at, problem):
    """With its right to stop hidden in the payoff."""
    return replace(problem, payoff=lambda t, x: np.where(open_at(t), problem.payoff(t, x), 0))


def with_volatility(of_time, problem):
    return replace(problem, volatility=lambda t, s: of_time(t) * s)


def reverting(pull, mean):
    return lambda t, x: pull * (mean - x)


def square_root(variance, **others):
    return Problem(volatility=lambda t, x: np.sqrt(variance * x), domain=(0, INF), **others)


STOPPING = {
    "put": put(dividend=0.02),
    "put-boundary-starts-below-strike": put(100, 100, 0.03, 0.07, 0.3, 2),
    "put-long": put(rate=0.08, volatility=0.4, expiry=10),
    "call-distant-boundary": call(dividend=0.01),
    "put-two-boundaries": put(80, 100, -0.005, -0.05, 0.2, 5),
    "bridge": fb.gallery.brownian_bridge(),
    "shepp-average": Problem(lambda t, x: x / (t + 0.01), 1, horizon=INF, start=0),
    "anscombe": Problem(
        lambda t, x: abs(x) * (0.999 - t), lambda t, x: 1 / (t + 0.001), horizon=0.999, start=0
    ),
    "mean-reverting": Problem(
        lambda t, x: x - 0.05, 0.16, drift=reverting(16, 0.54), discount=0.05, horizon=0.5, start=0.5
    ),
    "leland": replace(call(100, 1, 0.06, 0.01, 0.2, INF), payoff=0, running=lambda t, x: x / 100 - 4.225),
}

STRUCTURE = {
    "bermudan": put(exercise=QUARTERS),
    "bermudan-50": replace(SMALL_PUT, exercise=np.linspace(0.02, 1, 50)),
    "one-day-window": replace(DEEP_CALL, exercise=[(3, 3 + DAY)]),
    "dividend-put": put(dividends=dict.fromkeys(QUARTERS - 1 / 8, 1)),
    "dividend-call": call(volatility=0.3, dividends={0.5: 7}),
    "russian": fb.gallery.russian_option(),
    "bond-reflected": square_root(
        0.09, payoff=1, drift=reverting(0.2, 0.03), discount=lambda t, r: r, horizon=5, start=0.04,
        exercise=[], reflect="low",
    ),
    "game-put": fb.gallery.game_put(90),
    "bermudan-in-payoff": only_when(lambda t: np.isin(t, QUARTERS), put()),
    "one-day-window-in-payoff": only_when(lambda t: (t == 5) | (t >= 3) & (t <= 3 + DAY), DEEP_CALL),
    "forty-windows-in-payoff": only_when(lambda t: (t > 0) & ((1e-12 - 40 * t) % 1 <= 0.2), SMALL_PUT),
    "eventful-day": with_volatility(
        lambda t: np.interp(t, DAY * np.arange(366), 0.25 + 0.95 * (np.arange(366) == 110)), call()
    ),
    "quiet-weekends": with_volatility(lambda t: 0.05 + 0.25 * (52 * t % 1 < 5 / 7), call()),
    "late-income": Problem(0, 1, running=lambda t, x: abs(t - 19.5) < 2.5, discount=0.05, horizon=INF,
                           start=0),
    "knock-out-at-end": replace(
        call(), domain=(0, 120), payoff=lambda t, s: np.where(s < 120, np.maximum(s - 100, 0), 0)
    ),
    "annuity-until-zero": square_root(
        0.04 / 0.95, payoff=0, drift=reverting(0.5, 0.04), running=1, discount=0.05, horizon=INF, start=0.04,
        reflect=False,
    ),
    "lifetime": square_root(0.36, payoff=0, running=1, horizon=30, start=1),
    "distant-start": only_when(
        lambda t: t >= 2.5,
        Problem(lambda t, x: np.maximum(x - 0.002, 0), 0.04, drift=reverting(25, 0), horizon=2.5, start=1.7),
    ),
}  # fmt: skip
