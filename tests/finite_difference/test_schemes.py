from functools import partial

import numpy as np
import pytest

import freeboundary as fb
from tests.references import STANDARD_RISK, load, standard_test

PUT = load("american")["put"]
PROBLEMS = {
    "test": (standard_test(), STANDARD_RISK),
    "put": (
        fb.gallery.american_put(**{name: term for name, term in PUT["option"].items() if name != "kind"}),
        PUT["price"],
    ),
}
SCHEMES = {
    "damped": (fb.CrankNicolson, 2),
    "rannacher": (partial(fb.CrankNicolson, rannacher=2), 2),
    "implicit": (fb.Implicit, 1),
    "trbdf2": (fb.TRBDF2, 2),
}


def error(problem, method, tol=None):
    problem, right = PROBLEMS[problem]
    return abs(fb.solve(problem, method, tol).headline()[1] / right - 1)


@pytest.mark.parametrize("mesh", ["fitted", "uniform"])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_scheme_shows_its_order(problem, scheme, mesh):
    make, order = SCHEMES[scheme]
    cells = 8 if order == 1 else 1  # So that the first-order error in time is what is seen.
    coarse, fine = (error(problem, make(cells * n, n, mesh=mesh)) for n in (200, 400))
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_scheme_meets_a_tolerance(problem, scheme):
    assert error(problem, SCHEMES[scheme][0](), 1e-6) < 1e-6


def test_clamping_is_of_first_order():
    coarse, fine = (
        error("test", fb.CrankNicolson(1600, n, grading=1, lcp=fb.Projection(), mesh="uniform"))
        for n in (800, 1600)
    )
    assert np.log2(coarse / fine) == pytest.approx(1, abs=0.15)


def test_the_trapezoid_rule_rings_without_implicit_steps():
    def gamma(rannacher):
        method = fb.CrankNicolson(800, 20, grading=1, mesh="uniform", rannacher=rannacher)
        return fb.solve(
            fb.StoppingProblem(lambda t, x: abs(x), 1, horizon=1, start=0, exercise=[]), method
        ).value(0, 0, 2)

    assert gamma(4) == pytest.approx(np.sqrt(2 / np.pi), rel=0.01)
    assert abs(gamma(0)) > 10


@pytest.mark.parametrize("rannacher", [-1, 1.5, True])
def test_rannacher_is_a_count(rannacher):
    with pytest.raises(ValueError, match="rannacher must be a whole number"):
        fb.CrankNicolson(rannacher=rannacher)
