"""Problems whose boundaries are known exactly, disguised by random changes of state, clock and frame."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import integrate

import freeboundary as fb
from tests.references import load
from tests.stopping import known
from tests.stopping.known import INF, SHEPP, spread


class Known(NamedTuple):
    problem: fb.StoppingProblem
    value: float
    times: list
    edges: list
    """The free ends of the stopping set at each time."""


def bridge(rng):
    horizon = spread(rng, 0.1, 10)
    start, times = rng.uniform(-1, 0.7) * np.sqrt(horizon), horizon * np.array([0, 0.3, 0.7, 0.9, 0.99])
    edges = SHEPP * np.sqrt(horizon - times)
    return Known(
        fb.gallery.brownian_bridge(start, horizon), known.shepp_value(start, horizon), times, edges[:, None]
    )


def option(rng):
    names = {
        "put": (-1, 0.05, 0.02, 0.25, 1),
        "put-boundary-starts-below-strike": (-1, 0.03, 0.07, 0.3, 2),
        "put-long": (-1, 0.08, 0, 0.4, 10),
        "call-distant-boundary": (1, 0.05, 0.01, 0.25, 1),
    }
    name = rng.choice(list(names))
    (side, *terms), row = names[name], load("stopping")[name]
    make = fb.gallery.american_call if side > 0 else fb.gallery.american_put
    return Known(make(100, 100, *terms), row["value"], row["t"], row["edges"])


def perpetual(rng):
    side, terms, spot = rng.choice([-1, 1]), known.market(rng), rng.uniform(80, 120)
    edge, value = known.perpetual(side, 100, **terms)
    make = fb.gallery.american_call if side > 0 else fb.gallery.american_put
    return Known(make(spot, 100, expiry=INF, **terms), value(spot), [0], [[edge]])


def straddle(rng):
    cost = spread(rng, 0.1, 10)
    half, start = 1 / (2 * cost), rng.uniform(-0.4, 0.4) / cost
    problem = fb.StoppingProblem(lambda t, x: np.abs(x), 1, running=-cost, horizon=INF, start=start)
    return Known(problem, (start**2 + half**2) / (2 * half), [0], [[-half, half]])


def leland(rng):
    rate, volatility, coupon = rng.uniform(0.02, 0.1), rng.uniform(0.1, 0.5), rng.uniform(1, 5)
    payout = spread(rng, 0.002, 0.12)
    power = known.exponent(-1, rate, payout, volatility)
    edge = coupon / rate * power / (power - 1)
    start = edge * rng.uniform(1.2, 3)
    problem = replace(
        fb.gallery.american_call(start, 1, rate, payout, volatility, INF),
        payoff=0,
        running=lambda t, v: payout * v - coupon,
    )
    return Known(
        problem, start - coupon / rate + (coupon / rate - edge) * (start / edge) ** power, [0], [[edge]]
    )


def average(rng):
    a = spread(rng, 0.01, 10)
    times = a * np.array([0, 1, 30])
    problem = fb.StoppingProblem(lambda t, x: x / (a + t), 1, horizon=INF, start=0)
    return Known(problem, known.shepp_value(0, 1 / a), times, SHEPP * np.sqrt(a + times)[:, None])


ORIGINALS = {draw.__name__: draw for draw in (bridge, option, perpetual, straddle, leland, average)}


class Chart(NamedTuple):
    """The old state as a function of the new, with its two derivatives and its inverse."""

    old: Callable
    slope: Callable
    bend: Callable
    new: Callable


def chart(rng, problem):
    size, shift = rng.choice([-1, 1]) * spread(rng, 1e-3, 1e3), rng.normal(0, 3)
    kind = rng.choice(["line", "log", "power"] if problem.domain[0] == 0 else ["line", "sinh"])
    if problem.horizon == INF and not problem.running and not problem.discount:
        kind = "line"  # The paths that matter go so far that their sinh would overflow.
    power, scale = rng.uniform(0.5, 2), spread(rng, 1, 5)
    if kind == "power" or (kind == "line" and problem.domain[0] == 0):
        shift = 0  # States near a singular end need their digits.
    old, slope, bend, new = {
        "line": (lambda z: z, lambda z: 1, lambda z: 0, lambda x: x),
        "log": (np.exp, np.exp, np.exp, np.log),
        "power": (
            lambda z: z**power,
            lambda z: power * z ** (power - 1),
            lambda z: power * (power - 1) * z ** (power - 2),
            lambda x: x ** (1 / power),
        ),
        "sinh": (
            lambda z: scale * np.arcsinh(z),
            lambda z: scale / np.hypot(1, z),
            lambda z: -scale * z / np.hypot(1, z) ** 3,
            lambda x: np.sinh(x / scale),
        ),
    }[kind]
    return Chart(
        lambda y: old(y / size - shift),
        lambda y: slope(y / size - shift) / size,
        lambda y: bend(y / size - shift) / size**2,
        lambda x: size * (new(x) + shift),
    )


def _function(coefficient):
    return coefficient if callable(coefficient) else lambda t, x: coefficient


@np.errstate(all="ignore")
def change_state(rng, original):
    problem, change = original.problem, chart(rng, original.problem)

    def pulled(name):
        given = getattr(problem, name)
        return (lambda t, y: given(t, change.old(y))) if callable(given) else given

    def volatility(t, y):
        return np.abs(_function(problem.volatility)(t, change.old(y)) / change.slope(y))

    def drift(t, y):
        return (
            _function(problem.drift)(t, change.old(y)) - change.bend(y) * volatility(t, y) ** 2 / 2
        ) / change.slope(y)

    changed = replace(
        problem, payoff=pulled("payoff"), running=pulled("running"), volatility=volatility, drift=drift,
        start=float(change.new(problem.start)), domain=tuple(np.sort(change.new(np.array(problem.domain)))),
    )  # fmt: skip
    return original._replace(problem=changed, edges=np.sort(change.new(np.array(original.edges))))


def change_clock(rng, original):
    """The old time runs ever faster or slower, and the horizon's length changes."""
    problem, bend, length = original.problem, rng.uniform(-1.5, 1.5), spread(rng, 0.01, 100)
    scale = problem.horizon / np.expm1(bend)

    def paced(name, power):
        given = _function(getattr(problem, name))
        return lambda t, x: (
            given(scale * np.expm1(bend * t / length), x)
            * (scale * bend / length * np.exp(bend * t / length)) ** power
        )

    changed = replace(
        problem, volatility=paced("volatility", 0.5), drift=paced("drift", 1), discount=paced("discount", 1),
        horizon=length,
    )  # fmt: skip
    return original._replace(
        problem=changed, times=length / bend * np.log1p(np.array(original.times) / scale)
    )


def change_frame(rng, original):
    """Seen from a moving frame, with the discount inside the payoff."""
    problem = original.problem
    speed, rate = rng.normal(0, 0.3) / problem.horizon, problem.discount

    def scale(t):
        return np.exp(speed * t)

    changed = replace(
        problem,
        payoff=lambda t, y: np.exp(-rate * t) * problem.payoff(t, y / scale(t)),
        volatility=lambda t, y: scale(t) * _function(problem.volatility)(t, y / scale(t)),
        drift=lambda t, y: scale(t) * problem.drift(t, y / scale(t)) + speed * y,
        discount=0,
    )
    return original._replace(problem=changed, edges=scale(np.array(original.times))[:, None] * original.edges)


def draw(name, seed):
    rng = np.random.default_rng(seed)
    case = ORIGINALS[name](rng)
    if case.problem.horizon < INF and rng.random() < 0.3:
        case = change_frame(rng, case)
    if name == "option" and rng.random() < 0.5 and case.problem.discount:
        case = change_clock(rng, case)
    case = change_state(rng, case)
    if rng.random() < 0.5:
        return case
    payoff, running = (_function(getattr(case.problem, name)) for name in ("payoff", "running"))
    negated = replace(
        case.problem, payoff=lambda t, x: -payoff(t, x), running=lambda t, x: -running(t, x), minimize=True
    )
    return case._replace(problem=negated, value=-case.value)


def unit(problem, t, x):
    """That of a boundary's error."""
    if problem.horizon == INF:
        return max(abs(x), abs(x - problem.start))
    volatility = _function(problem.volatility)
    return np.sqrt(integrate.quad(lambda s: volatility(s, x) ** 2, t, problem.horizon, limit=200)[0])


def excess(case, tol, slack=2e-12):
    """The worst true error over the most that is promised: tol, and three times the estimate."""
    problem = case.problem
    solution = fb.solve(problem, tol=tol)
    error = abs(solution.value(0, problem.start) - case.value) / max(abs(case.value), solution.floor)
    worst = error / (min(tol, 3 * solution.error.value) + slack)
    for t, right in zip(case.times, case.edges, strict=True):
        found = [x for x in np.ravel(solution.stopping_set(t)) if x not in problem.domain]
        if len(found) != len(right):
            return INF
        for x, y in zip(found, right, strict=True):
            worst = max(
                worst,
                abs(x - y) / (min(tol * unit(problem, t, y), 3 * solution.error.boundary) + slack * abs(y)),
            )
    return worst
