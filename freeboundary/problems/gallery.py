"""Classic stopping problems. Each is a few lines, to use as it is or to copy for a problem of your own."""

import math

import numpy as np

from freeboundary import checks
from freeboundary.problems.designs import group_sequential
from freeboundary.problems.stopping import StoppingProblem

__all__ = ["american_call", "american_put", "brownian_bridge", "group_sequential", "quickest_detection"]

Start = float | tuple[float, float]


def american_put(
    spot: Start = 100,
    strike: float = 100,
    rate: float = 0.05,
    dividend: float = 0,
    volatility: float = 0.25,
    expiry: float = 1,
) -> StoppingProblem:
    """The right to sell at `strike` under Black-Scholes. With `expiry=inf` it is perpetual.

    With dividend < rate < 0, one exercises between two boundaries.
    """
    return _american(-1, spot, strike, rate, dividend, volatility, expiry)


def american_call(
    spot: Start = 100,
    strike: float = 100,
    rate: float = 0.05,
    dividend: float = 0,
    volatility: float = 0.25,
    expiry: float = 1,
) -> StoppingProblem:
    """The right to buy at `strike` under Black-Scholes. With `expiry=inf` it is perpetual."""
    return _american(1, spot, strike, rate, dividend, volatility, expiry)


def _american(
    side: int, spot: Start, strike: float, rate: float, dividend: float, volatility: float, expiry: float
) -> StoppingProblem:
    strike, volatility = checks.positive("strike", strike), checks.positive("volatility", volatility)
    growth = checks.number("rate", rate) - checks.number("dividend", dividend)
    return StoppingProblem(
        payoff=lambda t, s: np.maximum(side * (s - strike), 0),
        volatility=lambda t, s: volatility * s,
        drift=lambda t, s: growth * s,
        discount=rate,
        domain=(0, math.inf),
        horizon=checks.positive("expiry", expiry, infinite=True),
        start=spot,
    )


def brownian_bridge(start: Start = 0, horizon: float = 1) -> StoppingProblem:
    """Shepp's problem: stop as high as possible a Brownian motion that is pinned to 0 at the horizon.

    The boundary is 0.83992... times the square root of the time that is left.
    """
    horizon = checks.positive("horizon", horizon)
    return StoppingProblem(
        payoff=lambda t, x: x,
        volatility=1,
        drift=lambda t, x: -x / (horizon - t),
        horizon=horizon,
        start=start,
    )


def quickest_detection(
    rate: float = 1, signal: float = 1, cost: float = 1, start: Start = 0, horizon: float = math.inf
) -> StoppingProblem:
    """Shiryaev's problem: raise an alarm soon after a Brownian motion's drift changes from 0 to `signal`.

    The change comes at an exponential time of this `rate`, and the state is the probability that it has come.
    The objective is the chance of a false alarm plus `cost` times the mean delay.
    """
    rate, cost = checks.positive("rate", rate), checks.positive("cost", cost)
    signal = abs(checks.number("signal", signal))
    return StoppingProblem(
        payoff=lambda t, p: 1 - p,
        volatility=lambda t, p: signal * p * (1 - p),
        drift=lambda t, p: rate * (1 - p),
        running=lambda t, p: cost * p,
        domain=(0, 1),
        horizon=horizon,
        start=start,
        minimize=True,
    )
