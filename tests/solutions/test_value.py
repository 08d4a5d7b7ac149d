import numpy as np
import pytest

import freeboundary as fb

PRIOR = fb.Mixture([fb.Normal(-0.5, 0.7), fb.Normal(1, 1)], [1, 1])
METHODS = [fb.CrankNicolson(), fb.IntegralEquation()]


@pytest.fixture(
    scope="module", params=[(m, loss) for m in METHODS for loss in ("zero_one", "linear")], ids=str
)
def solution(request):
    method, loss = request.param
    test = fb.SequentialTest(PRIOR, 0.02, 3, threshold=0.1, noise=1.5, false_positive_loss=2, loss=loss)
    return fb.solve(test, method, 1e-6)


def test_the_value_at_the_start_is_the_risk(solution):
    assert solution.value(0, solution.problem.posterior(0, 0)) == pytest.approx(solution.risk, rel=3e-6)


def test_certainty_costs_nothing(solution):
    np.testing.assert_array_equal(solution.value([[0], [3]], [0, 1]), np.zeros((2, 2)))


@pytest.mark.parametrize("derivative", [1, 2])
def test_derivatives_match_differences_on_both_sides_of_the_boundaries(solution, derivative):
    lower, upper = solution.boundaries(1)
    pi, step = np.array([lower / 2, lower + 0.1, 0.5, 2 / 3, upper - 0.05, (1 + upper) / 2]), 1e-3
    below, above = solution.value(1, [pi - step, pi + step], derivative - 1)
    np.testing.assert_allclose(solution.value(1, pi, derivative), (above - below) / (2 * step), 5e-3, 1e-4)


def test_the_linear_loss_of_stopping_is_the_normal_loss_function():
    solution = fb.solve(fb.SequentialTest(fb.Normal(0, 2), 0.05, 1, noise=2, loss="linear"))
    assert solution.value(1, 0.5) == pytest.approx(np.sqrt(2) / np.sqrt(2 * np.pi), rel=1e-10)


def test_a_linear_loss_is_nothing_on_the_threshold():
    test = fb.SequentialTest(fb.Discrete([0, 1]), 0.05, loss="linear", at_threshold="H0")
    assert fb.solve(test).value(0, 0.5) == 0


@pytest.mark.parametrize(("state", "derivative", "named"), [(1.5, 0, "state"), (0.5, 3, "derivative")])
def test_bad_queries_are_named(solution, state, derivative, named):
    with pytest.raises(ValueError, match=f"^{named} "):
        solution.value(0, state, derivative)
