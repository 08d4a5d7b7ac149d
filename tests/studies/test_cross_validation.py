import dataclasses
import math

import pytest

import freeboundary as fb
from freeboundary.problems import late
from tests.references import standard_test


@pytest.mark.parametrize("changes", [{}, {"horizon": float("inf")}, {"loss": "linear"}])
def test_the_methods_agree(changes):
    check = fb.cross_validate(standard_test(**changes))
    assert check.agree is True
    assert 0 < check.boundary_gap < 1e-4
    assert check.risk_gap == pytest.approx(abs(check.finite_difference.risk / check.integral.risk - 1))


def test_a_solver_of_the_wrong_problem_is_caught(monkeypatch):
    run = fb.IntegralEquation.run
    monkeypatch.setattr(
        fb.IntegralEquation,
        "run",
        lambda self, test, tol: run(self, dataclasses.replace(test, cost=0.0501), tol),
    )
    check = fb.cross_validate(standard_test())
    assert not check.agree
    assert "DISAGREE" in str(check)


@pytest.mark.parametrize("prior", [fb.Normal(0.3, 1), fb.Discrete([-1, 0.5, 2])])
@pytest.mark.parametrize("changes", [{}, {"loss": "linear"}, {"horizon": 1e7}])
def test_the_late_boundaries_are_confirmed_by_a_solve_that_does_not_use_them(prior, changes):
    check = fb.cross_validate(standard_test(**{"prior": prior, "horizon": math.inf} | changes))
    assert check.agree
    assert 0 < check.handover_gap < 1e-5


def test_a_fault_in_the_late_law_is_caught_although_both_methods_share_it(monkeypatch):
    right = late._log_costs

    def wrong_when_very_late(test, t):
        return tuple(side + 0.01 * (t > 1e5) for side in right(test, t))

    monkeypatch.setattr(late, "_log_costs", wrong_when_very_late)
    check = fb.cross_validate(standard_test(prior=fb.Discrete([-1, 0.5, 2]), horizon=math.inf))
    assert check.boundary_gap <= check.allowed.boundary
    assert check.handover_gap > 1e-3
    assert "DISAGREE" in str(check)


def test_a_one_sided_prior_has_no_gap():
    check = fb.cross_validate(standard_test(prior=fb.Discrete([1, 2])))
    assert (check.agree, check.risk_gap, check.boundary_gap) == (True, 0, 0)


def test_a_stopping_problem_is_checked_on_a_fixed_mesh():
    check = fb.cross_validate(fb.gallery.american_put())
    assert check.agree
    assert 0 < check.value_gap < check.allowed.value < 1e-4
    assert check.shared in str(check)
    assert len(check.plot().lines) >= 2


def test_a_solver_of_the_wrong_stopping_problem_is_caught():
    class Mispriced(fb.CrankNicolson):
        def run(self, problem, tol):
            return super().run(dataclasses.replace(problem, discount=problem.discount + 0.001), tol)

    assert not fb.cross_validate(fb.gallery.american_put(), method=Mispriced()).agree
