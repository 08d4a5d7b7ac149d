"""Families of stopping problems with exact answers.

Each takes a random generator and returns a problem and its value at t = 0 as a function of the state.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize, special, stats
from scipy.special import ndtr

import freeboundary as fb

SHEPP = 0.8399236756923726
INF = np.inf
FAMILIES = {}


def family(draw):
    FAMILIES[draw.__name__] = draw
    return draw


def errors(problem, exact, tol):
    """The worst true error over the start, and the estimate, both in the units of tol."""
    solution, x = fb.solve(problem, tol=tol), np.unique(np.linspace(*problem.starts, 301))
    right = exact(x)
    error = np.abs(solution.value(0, x) - right) / np.maximum(np.abs(right), solution.floor)
    return error.max(), solution.error.value


def spread(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def somewhere(rng, low, high):
    """A start: an interval one time in three, and otherwise a point."""
    ends = np.sort(rng.uniform(low, high, 2))
    return tuple(ends) if rng.random() < 1 / 3 else float(rng.choice(ends))


def black_scholes(side, spot, strike, rate, dividend, variance, expiry):
    forward, sd = spot * np.exp((rate - dividend) * expiry), np.sqrt(variance)
    d = np.log(forward / strike) / sd + sd / 2
    return side * np.exp(-rate * expiry) * (forward * ndtr(side * d) - strike * ndtr(side * (d - sd)))


def exponent(side, rate, dividend, volatility):
    """The power of the spot that is a martingale when discounted: the rising one if side is 1."""
    half = 0.5 - (rate - dividend) / volatility**2
    return half + side * np.sqrt(half**2 + 2 * rate / volatility**2)


def perpetual(side, strike, rate, dividend, volatility):
    """The boundary and the value function."""
    power = exponent(side, rate, dividend, volatility)
    edge = strike * power / (power - 1)
    held = np.minimum if side > 0 else np.maximum
    return (
        edge,
        lambda s: side * (np.where(held(s, edge) == s, edge, s) - strike) * (held(s, edge) / edge) ** power,
    )


def hit_chance(gap, drift, time):
    """That drift·t + W rises by `gap` within `time`."""
    gap, root = np.maximum(gap, 0), np.sqrt(time)
    return ndtr((drift * time - gap) / root) + np.exp(2 * drift * gap) * ndtr((-drift * time - gap) / root)


def market(rng):
    return {
        "rate": spread(rng, 0.01, 0.2),
        "dividend": spread(rng, 0.005, 0.1),
        "volatility": spread(rng, 0.05, 0.8),
    }


@family
def perpetual_option(rng):
    side, strike, terms = rng.choice([-1, 1]), spread(rng, 0.01, 1e4), market(rng)
    make = fb.gallery.american_call if side > 0 else fb.gallery.american_put
    problem = make(somewhere(rng, 0.5 * strike, 1.6 * strike), strike, expiry=INF, **terms)
    return problem, perpetual(side, strike, **terms)[1]


@family
def perpetual_discounted_in_payoff(rng):
    terms = market(rng)
    put = fb.gallery.american_put(somewhere(rng, 70, 130), expiry=INF, **terms)
    problem = replace(
        put, discount=0, payoff=lambda t, s: np.exp(-terms["rate"] * t) * np.maximum(100 - s, 0)
    )
    return problem, perpetual(-1, 100, **terms)[1]


@family
def call_without_dividend(rng):
    rate, volatility, expiry = spread(rng, 0.01, 0.2), spread(rng, 0.002, 1.5), spread(rng, 0.005, 10)
    sd = volatility * np.sqrt(expiry)
    problem = fb.gallery.american_call(
        somewhere(rng, 100 * np.exp(-2 * sd), 100 * np.exp(2 * sd)), 100, rate, 0, volatility, expiry
    )
    return problem, lambda s: black_scholes(1, s, 100, rate, 0, sd**2, expiry)


@family
def volatility_that_jumps_in_time(rng):
    (early, late), switch = rng.uniform(0.1, 0.5, 2), rng.uniform(0.05, 0.95)
    call = fb.gallery.american_call(somewhere(rng, 80, 120))
    problem = replace(call, volatility=lambda t, s: np.where(t < switch, early, late) * s)
    return problem, lambda s: black_scholes(1, s, 100, 0.05, 0, early**2 * switch + late**2 * (1 - switch), 1)


@family
def digital_at_expiry(rng):
    level, drift, horizon = rng.normal(), rng.normal(), spread(rng, 0.3, 3)
    problem = fb.StoppingProblem(
        lambda t, x: (t >= horizon) & (x > level),
        1,
        drift=drift,
        horizon=horizon,
        start=somewhere(rng, -1, 1),
    )
    return problem, lambda x: ndtr((x + drift * horizon - level) / np.sqrt(horizon))


@family
def one_touch(rng):
    level, drift, horizon = rng.uniform(0.1, 2), rng.normal(), spread(rng, 0.3, 3)
    problem = fb.StoppingProblem(
        lambda t, x: x >= level, 1, drift=drift, horizon=horizon, start=somewhere(rng, -1, 0.5)
    )
    return problem, lambda x: hit_chance(level - x, drift, horizon)


@family
def moving_one_touch(rng):
    level, speed, horizon = rng.uniform(0.1, 1.5), rng.normal(0, 0.5), spread(rng, 0.3, 2)
    problem = fb.StoppingProblem(
        lambda t, x: x >= level + speed * t, 1, horizon=horizon, start=somewhere(rng, -1, 0)
    )
    return problem, lambda x: hit_chance(level - x, -speed, horizon)


@family
def capped_perpetual_call(rng):
    terms = market(rng)
    cap = 100 + rng.uniform(0.1, 0.9) * (perpetual(1, 100, **terms)[0] - 100)
    call = fb.gallery.american_call(somewhere(rng, 70, 130), expiry=INF, **terms)
    problem = replace(call, payoff=lambda t, s: np.clip(s - 100, 0, cap - 100))
    return problem, lambda s: (cap - 100) * np.minimum(s / cap, 1) ** exponent(1, **terms)


def shepp_value(x, left):
    z = np.minimum(x / np.sqrt(left), SHEPP)
    return np.maximum(x, (1 - SHEPP**2) * np.sqrt(np.pi * left / 2) * special.erfcx(-z / np.sqrt(2)))


@family
def brownian_bridge(rng):
    horizon = spread(rng, 0.01, 100)
    problem = fb.gallery.brownian_bridge(somewhere(rng, -1.5 * np.sqrt(horizon), np.sqrt(horizon)), horizon)
    return problem, lambda x: shepp_value(x, horizon)


@family
def best_average(rng):
    """Shepp's X / (a + t), which settles only like a power of the horizon."""
    a = spread(rng, 0.1, 10)
    problem = fb.StoppingProblem(
        lambda t, x: x / (a + t), 1, horizon=INF, start=somewhere(rng, -np.sqrt(a), np.sqrt(a))
    )
    return problem, lambda x: shepp_value(x / a, 1 / a)


def shiryaev(rate, signal, cost):
    """The alarm's threshold and the value function."""
    ratio = 2 * rate / signal**2

    def slope(p):
        """An integral over the odds u below p's, with 1/u = 1/odds + w, by the trapezoid rule in log w."""
        odds, w = p / (1 - p), np.exp(np.arange(-60, 10, 0.1))
        u = odds / (1 + odds * w)
        return (
            -2 * cost / signal**2 * 0.1 * np.sum(w * np.exp(-ratio * w) * (u / odds) ** ratio * u * (1 + u))
        )

    edge = optimize.brentq(lambda p: slope(p) + 1, 1e-6, 0.9999, xtol=1e-14)
    points = np.polynomial.Chebyshev.interpolate(np.vectorize(slope), 120, (0, edge)).integ(lbnd=edge)
    return edge, lambda p: np.where(p < edge, 1 - edge + points(np.minimum(p, edge)), 1 - p)


@family
def quickest_detection(rng):
    terms = spread(rng, 0.1, 2), spread(rng, 0.5, 2), spread(rng, 0.2, 3)
    start = 0 if rng.random() < 0.3 else somewhere(rng, 0, 0.9)
    return fb.gallery.quickest_detection(*terms, start), shiryaev(*terms)[1]


@family
def ornstein_uhlenbeck(rng):
    """Sell a mean-reverting spread, less a fee."""
    pull, volatility, rate = spread(rng, 0.2, 10), spread(rng, 0.1, 2), spread(rng, 0.02, 0.5)
    sd = volatility / np.sqrt(2 * pull)
    fee, order = rng.uniform(-1, 1) * sd, rate / pull

    def rising(x, shift=0):
        return np.exp((x / sd) ** 2 / 4) * special.pbdv(-order - shift, -x / sd)[0]

    edge = optimize.brentq(
        lambda x: (x - fee) * order * rising(x, 1) / sd - rising(x), fee, 8 * sd, xtol=1e-14
    )
    problem = fb.StoppingProblem(
        lambda t, x: x - fee, volatility, drift=lambda t, x: -pull * x, discount=rate, horizon=INF,
        start=somewhere(rng, -2 * sd, 2 * sd),
    )  # fmt: skip
    return problem, lambda x: np.where(x < edge, (edge - fee) * rising(x) / rising(edge), x - fee)


@family
def straddle_with_a_cost(rng):
    cost, volatility, centre = spread(rng, 0.01, 100), spread(rng, 0.1, 10), rng.normal()
    half = volatility**2 / (2 * cost)
    problem = fb.StoppingProblem(
        lambda t, x: -np.abs(x - centre), volatility, running=cost, horizon=INF, minimize=True,
        start=somewhere(rng, centre - half, centre + half),
    )  # fmt: skip
    return problem, lambda x: -((x - centre) ** 2 + half**2) / (2 * half)


@family
def time_to_leave_an_interval(rng):
    drift = rng.choice([-1, 1]) * spread(rng, 0.1, 200)
    problem = fb.StoppingProblem(
        0, 1, drift=drift, running=1, domain=(0, 1), horizon=INF, start=somewhere(rng, 0, 1)
    )
    return problem, lambda x: (np.expm1(-2 * drift * x) / np.expm1(-2 * drift) - x) / drift


@family
def bessel_exit(rng):
    """The time to reach 1, or also 0 if the dimension is below 2."""
    dimension = rng.choice([rng.uniform(0.2, 1.6), rng.uniform(2, 5)])
    problem = fb.StoppingProblem(
        0, 1, drift=lambda t, x: (dimension - 1) / (2 * x), running=1, domain=(0, 1), horizon=INF,
        start=somewhere(rng, 0.01, 0.99), reflect=False,
    )  # fmt: skip
    return problem, lambda x: (x ** max(2 - dimension, 0) - x**2) / dimension


@family
def square_root_rates(rng):
    """A bond under Cox, Ingersoll and Ross's short rate, which is also the discount."""
    pull, mean, horizon = spread(rng, 0.1, 2), rng.uniform(0.02, 0.1), spread(rng, 0.5, 20)
    variance = rng.uniform(0.1, 1) * 2 * pull * mean
    root = np.sqrt(pull**2 + 2 * variance)
    below = (root + pull) * np.expm1(root * horizon) + 2 * root
    level = (2 * root * np.exp((root + pull) * horizon / 2) / below) ** (2 * pull * mean / variance)
    problem = fb.StoppingProblem(
        lambda t, r: t >= horizon, lambda t, r: np.sqrt(variance * r), drift=lambda t, r: pull * (mean - r),
        discount=lambda t, r: r, domain=(0, INF), horizon=horizon, start=somewhere(rng, 0, 0.1),
    )  # fmt: skip
    return problem, lambda r: level * np.exp(-2 * np.expm1(root * horizon) / below * r)


@family
def next_to_no_noise(rng):
    """Wait for a growing asset: the best time solves a problem of calculus."""
    growth, rate = rng.uniform(0.02, 0.06), rng.uniform(0.08, 0.15)
    volatility = rng.choice([0, 1e-6])
    edge, horizon = 100 * rate / (rate - growth), rng.choice([INF, 3, 10])

    def value(s):
        wait = np.clip(np.log(edge / s) / growth, 0, horizon)
        return np.exp(-rate * wait) * (s * np.exp(growth * wait) - 100)

    call = fb.gallery.american_call(somewhere(rng, 105, 1.1 * edge), 100, rate, rate - growth, expiry=horizon)
    return replace(call, volatility=lambda t, s: volatility * s), value


@family
def time_above_a_level(rng):
    level, rate = rng.normal(), spread(rng, 0.05, 5)
    problem = fb.StoppingProblem(
        0, 1, running=lambda t, x: x > level, discount=rate, horizon=INF, start=somewhere(rng, -1, 1)
    )
    return problem, lambda x: stats.laplace.cdf((x - level) * np.sqrt(2 * rate)) / rate


@family
def sequential_test(rng):
    """The test of a normal prior written by hand, against the solver that is made for it."""
    sd, cost, horizon = spread(rng, 0.3, 3), spread(rng, 0.003, 3), spread(rng, 0.1, 30)
    mean = rng.normal(0, 0.02 * sd)
    test = fb.SequentialTest(fb.Normal(mean, sd), cost, horizon)
    problem = fb.StoppingProblem(
        lambda t, p: np.minimum(p, 1 - p),
        lambda t, p: stats.norm.pdf(special.ndtri(p)) * sd / np.sqrt(1 + sd**2 * t),
        running=cost, domain=(0, 1), horizon=horizon, start=ndtr(mean / sd), minimize=True,
    )  # fmt: skip
    return problem, lambda p: fb.solve(test, fb.IntegralEquation(), tol=1e-9).risk
