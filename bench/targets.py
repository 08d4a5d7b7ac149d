"""The speed targets, in units of R: a solver for the standard test alone, with its boundaries to 1e-4."""

import numpy as np
from scipy import stats

import freeboundary as fb
from bench import stopping
from bench._measure import nudges, rival, seconds
from bench._solving import STANDARD, solve_seconds
from tests.references import standard_test

LAWS = {
    "uniform": lambda: stats.uniform(-1, 3),
    "gamma": lambda: stats.gamma(3, -2),
    "Laplace": stats.laplace,
    "logistic": stats.logistic,
    "Student, 7 degrees": lambda: stats.t(7),
    "Cauchy": stats.cauchy,
}
SWEPT = {"cost": np.geomspace(0.025, 0.1, 40), "horizon": np.geomspace(0.5, 2, 25)}


def _prior_seconds(make):
    nudge = nudges()
    return seconds(lambda: fb.solve(standard_test(prior=make(), noise=next(nudge))).error, 0.2)


def _swept(n_jobs):
    return seconds(lambda: fb.sweep(standard_test, SWEPT, n_jobs=n_jobs, progress=False), 1) / 1000


def _times():
    """What is measured, its seconds, and the most that it should take in R."""
    for tol, most in (1e-4, 0.5), (1e-6, 2.5), (1e-8, 15):
        yield f"the standard test, {tol:g}", solve_seconds(STANDARD, tol=tol), most
    yield "the same by integral equations, 1e-9", solve_seconds(STANDARD, fb.IntegralEquation(), 1e-9), 2
    for tol, most in (1e-4, 1), (1e-8, 5):
        yield f"the put, {tol:g}", stopping.price_seconds(tol), most
    alone = _swept(1)
    yield "one test in a sweep of 1,000", alone, 0.4
    yield "the same on two threads", _swept(2), 0.6 * alone / rival()
    for name, make in LAWS.items():
        yield f"{name} prior, 1e-4", _prior_seconds(make), 10
    peak = _prior_seconds(lambda: fb.Mixture([fb.Normal(0, 1), fb.Normal(1000, 0.001)], [0.5, 0.5]))
    yield "N(0, 1) mixed with a narrow peak at 1,000", peak, 0.1 / rival()


def run():
    rows = [
        {
            "work": work,
            "ms": 1e3 * took,
            "in R": took / rival(),
            "target": most,
            "met": took <= most * rival(),
        }
        for work, took, most in _times()
    ]
    yield fb.Table.from_records(rows, f"Targets, with R = {1e3 * rival():.2f} ms", 3)
