"""Every reference test, by both methods."""

from functools import partial

import freeboundary as fb
from bench._measure import peak_megabytes, yardstick
from bench._solving import ROWS, errors, solve_row, solve_seconds


def run():
    for method in (fb.CrankNicolson(), fb.IntegralEquation()):
        for tol in (1e-4, method.tightest_tol):
            rows = []
            for name, row in ROWS.items():
                took = solve_seconds(row, method, tol, budget=0.2)
                cost = {"row": name, "ms": 1e3 * took, "in Y": took / yardstick()}
                memory = {"peak MB": peak_megabytes(partial(solve_row, row, method, tol))}
                rows.append(cost | memory | errors(row, method, tol))
            formats = {"risk error": ".1e", "boundary error": ".1e"}
            yield fb.Table.from_records(rows, f"{type(method).__name__} at tol={tol:g}", 3, formats)
