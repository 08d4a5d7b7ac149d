"""Whole solves of a test, timed as a user would meet them."""

import numpy as np

import freeboundary as fb
from bench._measure import nudges, seconds
from tests.references import build_test, load

ROWS = load("sequential_test")
STANDARD = ROWS["standard"]


def solve_row(row, method=None, tol=None, nudge=1.0):
    """From the problem's description to its risk, its boundaries and, for a `tol`, the estimate."""
    given = row["test"]
    test = build_test(given, cost=given["cost"] * nudge, noise=given.get("noise", 1) * nudge)
    solution = fb.solve(test, method, tol)
    solution.boundaries(np.linspace(0, given["horizon"] or 1, 50))
    if tol is not None:
        _ = solution.error
    return solution


def solve_seconds(row, method=None, tol=None, budget=0.5):
    nudge = nudges()
    return seconds(lambda: solve_row(row, method, tol, next(nudge)), budget)


def errors(row, method=None, tol=None):
    solution = solve_row(row, method, tol)
    misses = np.subtract(
        solution.boundaries(row["t"], "log_odds"), [row["lower_log_odds"], row["upper_log_odds"]]
    )
    return {"risk error": abs(solution.risk / row["risk"] - 1), "boundary error": np.abs(misses).max()}
