"""Seeded random tests, solved by both methods, with every broken promise listed.

    python -m bench.audit --count 1000 --first 300

Each solution is compared with the integral equations at their tightest tolerance. That reference is in turn
held to finite differences, which share no discretisation with it.
"""

import argparse
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

import freeboundary as fb
from bench._draws import draw_test
from freeboundary.solutions.times import covered_times
from freeboundary.studies.references import Answer

COUNT = 300
REFERENCE = (fb.IntegralEquation(), 1e-9)
QUICK = ((fb.IntegralEquation(), 1e-4), (fb.CrankNicolson(), 1e-4))
SOLVES = (*QUICK, (fb.IntegralEquation(), 1e-7), (fb.CrankNicolson(), 1e-6))


class Miss(NamedTuple):
    seed: int
    prior: str
    method: str
    tol: float
    what: str


def broken_promises(solution: fb.SequentialSolution, reference: fb.SequentialSolution) -> Iterator[str]:
    errors = Answer.of(reference).distance(Answer.of(solution))
    for name, error, estimate, slack in zip(
        ("risk", "boundary"), errors, solution.error, reference.error, strict=True
    ):
        if not error <= min(solution.tol, 3 * estimate) + slack:
            yield f"{name} error {error:.1e}, estimated {estimate:.1e}"
    t = covered_times(solution.problem)
    found, right = (np.array(each.boundaries(t, "log_odds")) for each in (solution, reference))
    rounding = 4 * np.spacing(np.abs(right).max(axis=0))
    if not (
        np.abs(np.ptp(found, axis=0) - np.ptp(right, axis=0)) <= 0.01 * np.ptp(right, axis=0) + rounding
    ).all():
        yield "width error above 1%"


def misses(seed: int, solves: Iterable[tuple[Any, float]] = SOLVES) -> Iterator[Miss]:
    kind, test = draw_test(seed)
    reference = None
    for method, tol in (REFERENCE, *solves):
        try:
            with warnings.catch_warnings(action="error"):
                solution = fb.solve(test, method, tol)
                reference = reference or solution
                faults = list(broken_promises(solution, reference))
        except Exception as error:  # One broken case must not hide the others.
            faults = [f"{type(error).__name__}: {error}"]
        yield from (Miss(seed, kind, type(method).__name__, tol, fault) for fault in faults)


def run(first: int = 0, count: int = COUNT) -> Iterator[fb.Table]:
    found = [miss._asdict() for seed in range(first, first + count) for miss in misses(seed)]
    yield fb.Table.from_records(
        found, f"{len(found)} misses in {count} tests, each solved {1 + len(SOLVES)} ways"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.audit", description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=COUNT, help="how many tests to draw")
    (table,) = run(**vars(parser.parse_args()))
    print(table)
    sys.exit(len(table) > 0)
