"""Stopping problems: the American put beside QuantLib, its targets, and an audit against exact answers."""

import math

import numpy as np

import freeboundary as fb
from bench import _quantlib as quantlib
from bench._measure import nudges, seconds, yardstick
from tests.references import load
from tests.stopping.known import FAMILIES, errors

PUT = load("american")["put"]
SEEDS = 20


def price(tol, nudge=1.0):
    """From the description, with Python coefficients, to the value, the boundary and the estimate."""
    solution = fb.solve(fb.gallery.american_put(volatility=0.25 * nudge), tol=tol)
    return float(solution.value(0, 100)), solution.stopping_set(0), solution.error


def price_seconds(tol):
    factors = nudges()
    return seconds(lambda: price(tol, next(factors)))


def _row(solver, settings, run, took=None):
    took = took or seconds(run)
    return {"solver": solver, "settings": settings, "error": abs(run() - PUT["price"]), "ms": 1e3 * took}


def _on_grid(n_space, n_time):
    return quantlib.pricer(quantlib.finite_differences(n_space, n_time), **PUT["option"])


def _best_grid(target):
    """QuantLib's cheapest grid. Its error is a/n_time + b/n_space², so time should get two thirds of it."""
    a = 1000 * abs(_on_grid(800, 500)() - _on_grid(800, 1000)())
    b = 200**2 * abs(_on_grid(200, 1000)() - _on_grid(800, 1000)()) * 16 / 15
    scale = 0.8
    while True:
        grid = round(math.sqrt(3 * b * scale / target)), round(1.5 * a * scale / target)
        if abs(_on_grid(*grid)() - PUT["price"]) <= target:
            return grid
        scale *= 1.12


def _race():
    for target, least in ((1e-4, 100), (1e-5, 1000)):
        tol, grid = target / PUT["price"], _best_grid(target)
        ours = _row("freeboundary", f"tol={tol:.2e}", lambda tol=tol: price(tol)[0], price_seconds(tol))
        theirs = _row("QuantLib finite differences", "{} by {}".format(*grid), _on_grid(*grid))
        yield {"target": target} | ours
        yield {"target": target} | theirs | {"times slower": theirs["ms"] / ours["ms"], "at least": least}
    for name, scheme in quantlib.SCHEMES.items():
        yield _row(
            "QuantLib fixed point", name, quantlib.pricer(quantlib.fixed_point(scheme), **PUT["option"])
        )


def _audit():
    for name, draw in FAMILIES.items():
        cases = [draw(np.random.default_rng(seed)) for seed in range(SEEDS)]
        row = {"family": name}
        for tol in (1e-4, 1e-6):
            error, estimate = np.transpose([errors(*case, tol) for case in cases])
            row |= {f"error / {tol:g}": error.max() / tol, f"/ estimate at {tol:g}": (error / estimate).max()}
        yield row


def run():
    targets = [
        {"tol": tol, "time / Y": price_seconds(tol) / yardstick(), "target": most}
        for tol, most in ((1e-4, 1 / 8), (1e-6, 1))
    ]
    yield fb.Table.from_records(targets, f"The American put, with Y = {1e3 * yardstick():.2f} ms", 3)
    yield fb.Table.from_records(_race(), "The American put to an absolute error", 3)
    yield fb.Table.from_records(_audit(), f"The worst of {SEEDS} random problems with exact answers", 2)
