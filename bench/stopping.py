"""Stopping problems: options beside QuantLib, term structures, nesting and the number of dates."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

import freeboundary as fb
from bench import _quantlib as quantlib
from bench._measure import nudges, peak_megabytes, seconds
from tests.references import load

put, call = fb.gallery.american_put, fb.gallery.american_call
PUT, STRUCTURE = load("american")["put"], load("structure")
SIZES = [2 * round(12 * 1.25**k) for k in range(25)]
DIVIDENDS = dict.fromkeys((45, 135, 225, 315), 1.0)
# Our arguments, QuantLib's days and dividends, and the right value.
OPTIONS = {
    "American put": ({}, None, {}, PUT["price"]),
    "Bermudan put": (
        {"exercise": (0.25, 0.5, 0.75)},
        (90, 180, 270, 360),
        {},
        STRUCTURE["bermudan"]["value"],
    ),
    "put with four dividends": (
        {"dividends": {day / 360: paid for day, paid in DIVIDENDS.items()}},
        None,
        DIVIDENDS,
        STRUCTURE["dividend-put"]["value"],
    ),
}
# The option, the relative error, and the target for how many times slower QuantLib is.
RACES = [
    ("American put", 1e-4, 2),
    ("American put", 1e-6, 2),
    ("American put", 1e-4 / PUT["price"], 100),
    ("American put", 1e-5 / PUT["price"], 1000),
    ("Bermudan put", 1e-4, 10),
    ("put with four dividends", 1e-4, 10),
]


def price(tol, nudge=1.0, **terms):
    """From the description, with Python coefficients, to the value, the boundary and the estimate."""
    solution = fb.solve(put(volatility=0.25 * nudge, **terms), tol=tol)
    return float(solution.value(0, 100)), solution.stopping_set(0), solution.error


def price_seconds(tol, **terms):
    factors = nudges()
    return seconds(lambda: price(tol, next(factors), **terms), 0.2)


def _on_best_grid(option, dividends, right, tol):
    """The fastest grid that meets `tol` along with the next, and so not by luck."""
    runs = []
    for cells_per_step in (1, 2, 4):
        last = None
        for n in SIZES:
            grid = n, 2 * math.ceil(n / cells_per_step / 2)
            run = quantlib.on_grid(*grid, option, dividends)
            error = abs(run() / right - 1)
            if error <= tol and last:
                runs.append((seconds(last[0], 0.05), *last[1:]))
                break
            last = (run, error, "{} by {}".format(*grid)) if error <= tol else None
    return min(runs)


def _race():
    for name, tol, least in RACES:
        terms, days, dividends, right = OPTIONS[name]
        took, error, grid = _on_best_grid(PUT["option"] | {"days": days}, dividends, right, tol)
        ours = {"ms": 1e3 * price_seconds(tol, **terms), "error": abs(price(tol, **terms)[0] / right - 1)}
        theirs = {"QuantLib ms": 1e3 * took, "its error": error, "its grid": grid}
        ratio = {"times slower": theirs["QuantLib ms"] / ours["ms"], "at least": least}
        yield {"option": name, "tol": tol} | ours | theirs | ratio


def _fixed_point():
    for name, scheme in quantlib.SCHEMES.items():
        run = quantlib.pricer(quantlib.fixed_point(scheme), **PUT["option"])
        yield {"scheme": name, "ms": 1e3 * seconds(run, 0.1), "error": abs(run() / PUT["price"] - 1)}


def _compound():
    inner = fb.solve(call())
    return fb.solve(
        replace(call(expiry=0.5, exercise=[]), payoff=lambda t, s: (inner.value(t, s) - 5).clip(0))
    )


def _work():
    days, daily = np.arange(1, 252) / 252, np.random.default_rng(0).uniform(0.15, 0.35, 252)
    for name, option in ("European put", put(exercise=[])), ("American put", put()):
        hidden = replace(option, volatility=lambda t, s: daily[np.searchsorted(days, t)] * s)
        yield f"{name}, 252 volatilities, declared", partial(fb.solve, replace(hidden, breaks=days))
        yield f"{name}, 252 volatilities, hidden", partial(fb.solve, hidden)
    yield "a call on a call, both solves", _compound
    for count in (5, 50):
        yield f"Bermudan put, {count} dates", partial(fb.solve, put(exercise=np.arange(1, count) / count))
    solution, (t, s) = fb.solve(put()), np.random.default_rng(0).uniform((0, 60), (1, 150), (10**5, 2)).T
    yield "value at 100,000 states", partial(solution.value, 0.3, s)
    yield "value on 100 times by 1,000 states", partial(solution.value, t[:100, None], s[:1000])
    yield "value at 100,000 pairs", partial(solution.value, t, s)


def run():
    yield fb.Table.from_records(
        _race(), "Beside QuantLib's finite differences, by relative error of the price", 3
    )
    yield fb.Table.from_records(_fixed_point(), "The American put by QuantLib's fixed-point engine", 3)
    rows = [
        {"work": name, "ms": 1e3 * seconds(work, 0.2), "peak MB": peak_megabytes(work)}
        for name, work in _work()
    ]
    yield fb.Table.from_records(rows, "At tol=1e-4", 3)
