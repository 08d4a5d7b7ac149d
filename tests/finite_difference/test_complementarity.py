import numpy as np
import pytest

import freeboundary as fb
from tests.references import standard_test

PROBLEMS = [standard_test(), fb.gallery.american_put()]


def own_solver(matrix, rhs, lower, upper, x0):
    return fb.solve_lcp(matrix, rhs, lower, upper, x0=x0).x


@pytest.mark.parametrize(
    "lcp", [fb.PSOR(predictor=False), fb.PSOR(omega=1.5), fb.PolicyIteration(), fb.Penalty(), own_solver]
)
@pytest.mark.parametrize("mesh", ["fitted", "uniform"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_exact_solvers_agree(problem, mesh, lcp):
    default, other = (
        fb.solve(problem, fb.CrankNicolson(60, 40, mesh=mesh, lcp=each)) for each in (fb.PSOR(), lcp)
    )
    assert other.headline()[1] == pytest.approx(default.headline()[1], rel=1e-9)
    np.testing.assert_allclose(other.grid.value[0], default.grid.value[0], atol=1e-9)


@pytest.mark.parametrize("mesh", ["fitted", "uniform"])
def test_omega_means_sweeps_and_each_step_reports_them(mesh):
    slow, fast = (
        fb.solve(standard_test(), fb.CrankNicolson(200, 50, lcp=fb.PSOR(omega), mesh=mesh))
        for omega in (1, 1.8)
    )
    assert fast.work.direct_solves == 0
    assert slow.work.sweeps > 3 * fast.work.sweeps
    assert (len(fast.steps), fast.steps["sweeps"].sum()) == (50, fast.work.sweeps)
    assert 0 < fast.steps["residual"].max() < 1e-10


def test_a_penalty_errs_by_one_over_its_weight():
    exact, light, heavy = (
        fb.solve(standard_test(), fb.CrankNicolson(100, mesh="uniform", lcp=lcp)).risk
        for lcp in (fb.PSOR(), fb.Penalty(1e3), fb.Penalty(1e4))
    )
    assert (light - exact) / (heavy - exact) == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda *_: np.zeros(3), r"shape \(3,\)"),
        (lambda matrix, rhs, *_: rhs * np.nan, "solver <lambda> has the value nan"),
    ],
)
def test_a_function_that_returns_no_solution_is_named(function, message):
    for mesh in ("fitted", "uniform"):
        with pytest.raises(ValueError, match=message):
            fb.solve(standard_test(), fb.CrankNicolson(20, lcp=function, mesh=mesh))
    with pytest.raises(ValueError, match=message):
        fb.solve_lcp(np.eye(2), 1, method=function)


def test_a_biased_function_cannot_meet_a_tolerance():
    assert fb.solve(standard_test(), fb.CrankNicolson(lcp=own_solver), 1e-2).error.value < 1e-2
    biased = fb.CrankNicolson(lcp=lambda matrix, rhs, *rest: own_solver(matrix, 0.9 * rhs, *rest))
    with pytest.raises(fb.ConvergenceError, match="lcp leaves an error"):
        fb.solve(standard_test(), biased, 1e-2)


@pytest.mark.parametrize("lcp", ["psor", fb.PSOR, None])
def test_what_is_no_solver_is_refused(lcp):
    with pytest.raises(TypeError, match="lcp must be PSOR"):
        fb.Implicit(lcp=lcp)
