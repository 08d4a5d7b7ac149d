"""The true error is at most tol and at most three times the estimate."""

import numpy as np
import pytest

import freeboundary as fb
from tests.references import load
from tests.stopping.known import FAMILIES, errors

OPTIONS = load("american")


@pytest.mark.parametrize("tol", [1e-4, 1e-6])
@pytest.mark.parametrize("name", OPTIONS)
def test_reference_prices(name, tol):
    terms = dict(OPTIONS[name]["option"])
    solution = fb.solve(getattr(fb.gallery, f"american_{terms.pop('kind')}")(**terms), tol=tol)
    error = abs(solution.value(0, terms["spot"]) / OPTIONS[name]["price"] - 1)
    assert error <= min(tol, 3 * solution.error.value) + 2 * OPTIONS[name]["uncertainty"]


@pytest.mark.parametrize(("seed", "tol"), [(0, 1e-3), (1, 1e-4), (2, 1e-4), (3, 1e-4), (4, 1e-6)])
@pytest.mark.parametrize("name", FAMILIES)
def test_random_problems_with_exact_answers(name, seed, tol):
    error, estimate = errors(*FAMILIES[name](np.random.default_rng(seed)), tol)
    assert error <= min(tol, 3 * estimate)


@pytest.mark.parametrize(
    "problem", [fb.gallery.american_put(), fb.gallery.brownian_bridge()], ids=["put", "bridge"]
)
def test_grids_converge_at_second_order(problem):
    study = fb.convergence(problem, grids=[50, 100, 200, 400, 800])
    assert np.mean(study.orders["value"]) == pytest.approx(2, abs=0.2)
    assert np.mean(study.orders["boundary"]) > 1.1  # Each step's order is erratic, and their mean below 2.


@pytest.mark.parametrize("grid", [(20, 5), (100, 100), (900, 60)])
def test_a_grid_given_by_hand_is_used_and_knows_its_error(grid):
    solution = fb.solve(fb.gallery.american_put(), fb.CrankNicolson(*grid))
    assert solution.work[:2] == grid
    error = abs(solution.value(0, 100) / OPTIONS["put"]["price"] - 1)
    assert error <= solution.error.value <= 1.5 * error


def test_plain_sweeps_give_the_same_answer():
    direct, swept = (
        fb.solve(fb.gallery.american_put(), fb.CrankNicolson(lcp=fb.PSOR(predictor=predictor)))
        for predictor in (True, False)
    )
    assert swept.value(0, 100) == pytest.approx(direct.value(0, 100), rel=1e-8)
    assert swept.work.sweeps > 5 * direct.work.sweeps
