import dataclasses

import pytest

import freeboundary as fb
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


def test_a_one_sided_prior_has_no_gap():
    check = fb.cross_validate(standard_test(prior=fb.Discrete([1, 2])))
    assert (check.agree, check.risk_gap, check.boundary_gap) == (True, 0, 0)
