"""Stopping problems: the American put beside QuantLib, its targets, and an audit against exact answers."""

import contextlib
import itertools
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


def _row(solver, settings, run):
    prices = []
    took = seconds(lambda: prices.append(run()))
    return {"solver": solver, "settings": settings, "error": abs(prices[0] - PUT["price"]), "ms": 1e3 * took}


def _on_best_grid(target):
    """After a Richardson step in time QuantLib's error is b/n_space², until steps so few that they ring."""
    coarse, fine = (quantlib.extrapolated(n, 800, PUT["option"])() for n in (200, 400))
    b = abs(coarse - fine) * 200**2 * 4 / 3
    rows = []
    for steps_per_cell in (0.5, 0.7, 1):
        for margin in itertools.count(1.05, 0.05):
            n_space = round(margin * math.sqrt(b / target))
            grid = n_space, 2 * round(steps_per_cell * n_space / 2)
            run = quantlib.extrapolated(*grid, PUT["option"])
            if abs(run() - PUT["price"]) <= target:
                rows.append(_row("QuantLib finite differences, Richardson", "{} by {}".format(*grid), run))
                break
            if margin > 1.5:
                break
    return min(rows, key=lambda row: row["ms"])


def _race():
    for target, least in ((1e-4, 100), (1e-5, 1000)):
        tol = target / PUT["price"]
        ours = _row("freeboundary", f"tol={tol:.2e}", lambda tol=tol: price(tol)[0])
        theirs = _on_best_grid(target)
        yield {"target": target} | ours
        yield {"target": target} | theirs | {"times slower": theirs["ms"] / ours["ms"], "at least": least}
    for name, scheme in quantlib.SCHEMES.items():
        engine = quantlib.fixed_point(scheme)
        yield _row("QuantLib fixed point", name, quantlib.pricer(engine, **PUT["option"]))


def _audit():
    for name, draw in FAMILIES.items():
        cases = [draw(np.random.default_rng(seed)) for seed in range(SEEDS)]
        for tol in (1e-4, 1e-6):
            solved = []
            for case in cases:
                with contextlib.suppress(fb.ConvergenceError):
                    solved.append(errors(*case, tol))
            error, estimate = np.transpose(solved)
            worst = {"error / tol": error.max() / tol, "error / estimate": (error / estimate).max()}
            yield {"family": name, "tol": tol} | worst | {"raised": SEEDS - len(solved)}


def run():
    targets = [
        {"tol": tol, "time / Y": price_seconds(tol) / yardstick(), "target": most}
        for tol, most in ((1e-4, 1 / 8), (1e-6, 1))
    ]
    yield fb.Table.from_records(targets, f"The American put, with Y = {1e3 * yardstick():.2f} ms", 3)
    yield fb.Table.from_records(_race(), "The American put to an absolute error", 3)
    yield fb.Table.from_records(_audit(), f"The worst of {SEEDS} random problems with exact answers", 2)
