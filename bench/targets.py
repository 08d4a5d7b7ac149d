"""The speed targets, in units of R, a solver for the standard test alone, and of Y, policy iteration."""

import numpy as np
from scipy import stats

import freeboundary as fb
from bench import peers, scaling, stopping
from bench._measure import nudges, rival, seconds, yardstick
from bench._solving import ROWS, STANDARD, solve_seconds
from bench.entry_points import import_ratio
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


def _ratios():
    """What is measured, its ratio, and the most that the ratio should be."""
    y = yardstick()
    yield "finite differences to 1e-4 / Y", solve_seconds(STANDARD, tol=1e-4) / y, 1 / 4
    yield "finite differences to 1e-6 / Y", solve_seconds(STANDARD, tol=1e-6) / y, 5
    yield "integral equations to 1e-9 / Y", solve_seconds(STANDARD, fb.IntegralEquation(), 1e-9) / y, 1 / 2
    for tol, most in (1e-4, 1 / 8), (1e-6, 1):
        yield f"the put to {tol:g} / Y", stopping.price_seconds(tol) / y, most

    took = {name: run.seconds for name, run in peers.on_one_grid().items()}
    for peer, most in ((peers.POLICY, 1 / 2), (peers.PETSC, 1 / 50), (peers.PSOR, 1 / 50)):
        if peer in took:
            yield f"1600 by 1600 / {peer}", took[peers.DEFAULT] / took[peer], most
    took = {name: run.seconds for name, run in peers.at_equal_error().items()}
    yield f"at equal risk error / {peers.POLICY}", took[peers.DEFAULT] / took[peers.POLICY], 1 / 2
    yield f"plain PSOR at equal risk error / {peers.PSOR}", took[peers.PLAIN] / took[peers.PSOR], 1 / 5

    for method, most in ((fb.CrankNicolson(), 2), (fb.IntegralEquation(), 10)):
        slowest, name = max((solve_seconds(row, method, 1e-4, 0.2), name) for name, row in ROWS.items())
        yield f"slowest row to 1e-4 by {type(method).__name__} ({name}) / Y", slowest / y, most
    for ratio in ("time ratio", "memory ratio"):
        worst, what = max((row.get(ratio, 0), row["what"]) for row in scaling.growth())
        yield f"worst {ratio} for ten times the size ({what})", worst, 12
    yield "import / numpy and scipy.special", import_ratio(), 1.3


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
    rows = [
        {"work": work, "ratio": ratio, "target": most, "met": "yes" if ratio <= most else "NO"}
        for work, ratio, most in _ratios()
    ]
    yield fb.Table.from_records(rows, f"Targets, with Y = {1e3 * yardstick():.2f} ms", 3)
