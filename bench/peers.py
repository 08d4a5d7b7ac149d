"""The standard test on a 1600 by 1600 grid, beside other solvers of the same inequality.

PETSc joins in if PETSC_PYTHON names an interpreter that has petsc4py:

    micromamba create -p ~/petsc -c conda-forge petsc4py
    PETSC_PYTHON=~/petsc/bin/python make bench
"""

import dataclasses
import itertools
import json
import os
import subprocess
from functools import cache, partial
from pathlib import Path

import freeboundary as fb
from bench._measure import seconds, yardstick
from bench._peers import bell, policy_iteration, textbook_psor
from bench._solving import STANDARD, solve_row, solve_seconds

N = 1600
OMEGAS, STOPS = (1.75, 1.8, 1.83, 1.86, 1.9), (1e-6, 1e-7, 1e-8, 1e-9, 1e-10)
DEFAULT, PLAIN = "freeboundary", "freeboundary, PSOR(predictor=False)"
EQUAL, BY_TOL = "freeboundary, at the peers' risk error", "freeboundary, choosing its own grids"
PLAIN_EQUAL = "freeboundary, plain PSOR at the peers' risk error"
POLICY, PETSC = "policy iteration (numba)", "PETSc vinewtonrsls"
STRICT, TUNED = "textbook PSOR (numba), last update 1e-10", "textbook PSOR (numba), best settings"


@cache
def race():
    """Each solver's seconds, risk and settings."""
    results = {}
    for name, lcp in ((DEFAULT, fb.PSOR()), (PLAIN, fb.PSOR(predictor=False))):
        method = fb.CrankNicolson(N, N, lcp=lcp)
        results[name] = solve_seconds(STANDARD, method), solve_row(STANDARD, method).risk, ""
    heights = bell(N)
    exact = policy_iteration(heights)
    results[POLICY] = yardstick(N), exact, ""
    results |= _at_equal_error(abs(exact - STANDARD["risk"]))
    textbook_psor(bell(10), 1.0, 1e-6)
    trials = {(omega, stop): _textbook(heights, omega, stop) for omega in OMEGAS for stop in STOPS}
    results[STRICT] = min(trials[omega, 1e-10] for omega in OMEGAS)
    # The fastest settings that add no more than a tenth to the error of the peer's own grid.
    allowed = abs(exact - STANDARD["risk"]) / 10
    results[TUNED] = min(trial for trial in trials.values() if abs(trial[1] - exact) <= allowed)
    if python := os.environ.get("PETSC_PYTHON"):
        printed = subprocess.check_output([python, Path(__file__).with_name("_petsc.py"), str(N)])
        petsc = json.loads(printed)
        results[PETSC] = petsc["seconds"], petsc["risk"], "direct solves, no line search"
    return results


def _at_equal_error(error):
    """Our nodes all lie near the continuation region, so a coarser grid matches the peers' error."""
    grids = (fb.CrankNicolson(n, n) for n in itertools.count(100, 50))
    grid = next(grid for grid in grids if abs(solve_row(STANDARD, grid).risk - STANDARD["risk"]) <= error)
    plain = dataclasses.replace(grid, lcp=fb.PSOR(predictor=False))
    size = f"n = {grid.n_space}"
    return {
        EQUAL: (solve_seconds(STANDARD, grid), solve_row(STANDARD, grid).risk, size),
        PLAIN_EQUAL: (solve_seconds(STANDARD, plain), solve_row(STANDARD, plain).risk, size),
        BY_TOL: (solve_seconds(STANDARD, tol=1e-4), solve_row(STANDARD, tol=1e-4).risk, "tol = 1e-4"),
    }


def _textbook(heights, omega, stop):
    solve = partial(textbook_psor, heights, omega, stop)
    return seconds(solve, 0.3), solve(), f"ω = {omega}, stop at {stop:g}"


def run():
    results = race()
    rows = [
        {
            "solver": name,
            "ms": 1e3 * took,
            "relative time": took / results[DEFAULT][0],
            "risk error": abs(risk / STANDARD["risk"] - 1),
            "settings": settings,
        }
        for name, (took, risk, settings) in results.items()
    ]
    missing = "" if PETSC in results else " (set PETSC_PYTHON to include PETSc)"
    yield fb.Table.from_records(rows, f"The standard test on {N} by {N}{missing}", 4, {"risk error": ".1e"})
