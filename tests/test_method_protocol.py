"""A method written outside the package works wherever a built-in one does."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

import freeboundary as fb
from tests.references import standard_test


def two_points(cost=0.05):
    return fb.SequentialTest(fb.Discrete([-0.5, 0.5]), cost)


class Wald:
    """Two points of equal weight, unit losses and no horizon."""

    solves = ("test",)
    tightest_tol = 1e-10

    def run(self, problem, tol):
        k = 2 * problem.cost / np.ptp(problem.nearest) ** 2
        edge = brentq(lambda odds: 2 * k * (odds + np.sinh(odds)) - 1, 0, 50, xtol=1e-14)

        def gain(t, log_odds, derivative):
            inside = np.minimum(np.abs(log_odds), edge)
            curve = k * (edge * np.tanh(edge / 2) - inside * np.tanh(inside / 2))
            return expit(-inside) - expit(-edge) - curve

        return fb.SequentialResult(
            risk=0.5 - gain(0, 0, 0),
            offsets=lambda t: np.outer([-edge, edge], np.ones(t.size)),
            gain=gain,
            estimate=lambda: fb.ErrorEstimate(1e-12, 1e-12),
            work=fb.Work(),
        )


class Wrapper:
    """Has a grid, takes any kind of problem, and is no dataclass."""

    tightest_tol = 1e-6

    def __init__(self, n_space=None):
        self.n_space = n_space

    def run(self, problem, tol):
        return fb.CrankNicolson(self.n_space).run(problem, tol)


def test_it_is_solved_in_the_users_units():
    test = fb.SequentialTest(fb.Discrete([2, 4]), 0.05, threshold=3, noise=2)
    solution = fb.solve(test, Wald(), 1e-10)
    assert isinstance(solution.method, fb.Method)
    assert solution.risk == solution.value(0, 0.5) == pytest.approx(0.2705934199165, rel=1e-11)
    assert solution.boundaries(7)[0] == pytest.approx(0.1345410584378, rel=1e-11)
    assert "Wald" in str(solution)


def test_the_studies_take_it():
    assert fb.cross_validate(two_points(), 1e-9, Wald()).agree
    assert not fb.cross_validate(standard_test(prior=fb.Discrete([-0.5, 0.5])), method=Wald()).agree
    assert fb.sweep(two_points, {"cost": [0.05]}, Wald()).values == pytest.approx([0.2705934199165])
    assert fb.work_precision(two_points(), [Wald()], [1e-6], repeats=1).table()["value_error"] < 1e-12


def test_its_grid_is_refined_on_a_copy():
    method = Wrapper()
    study = fb.convergence(standard_test(), [100, 200], method)
    assert [solution.method.n_space for solution in study.solutions] == [100, 200]
    assert (method.n_space, study.solutions[0].tol) == (None, None)


def test_without_solves_it_is_offered_every_kind():
    put = fb.gallery.american_put()
    assert fb.solve(put, Wrapper()).value(0, 100) == fb.solve(put).value(0, 100)


@pytest.mark.parametrize("method", [Wald(), fb.CrankNicolson(), fb.IntegralEquation(), fb.CountRecursion()])
def test_a_kind_that_a_method_does_not_take_is_refused(method):
    with pytest.raises(TypeError, match=r"fb.Recursion\(\) for a test with looks"):
        fb.solve(standard_test(looks=[1]), method)


def test_a_broken_method_is_told_what_it_lacks():
    with pytest.raises(TypeError, match=r"needs run\(problem, tol\) and tightest_tol"):
        fb.solve(two_points(), object())
    method = Wald()
    method.run = lambda problem, tol: 0.27
    with pytest.raises(TypeError, match=r"Wald.run must return a result"):
        fb.solve(two_points(), method)
