"""What the theory says of one solution."""

import numpy as np
import pytest
from hypothesis import given

import freeboundary as fb
from tests.theory.strategies import arguments, methods, priors, solve

zero_one = arguments(losses=["zero_one"])
STATES = np.linspace(0, 1, 41)


def times(solution):
    return np.linspace(0, 0.99, 8)[:, None] * min(solution.problem.horizon, 30)


@given(priors)
def test_the_volatility_never_rises(prior):
    sigma = fb.SequentialTest(prior, 1).volatility(np.append(0, np.geomspace(0.01, 1e3, 20))[:, None], STATES)
    assert (sigma[1:] <= sigma[:-1] * (1 + 1e-9)).all()


@given(methods, arguments())
def test_the_value_meets_the_obstacle_with_equal_slope(method, arguments):
    solution = solve(method, arguments)
    t = times(solution)[2]
    lower, upper = solution.boundaries(t)
    for edge, inward in ((lower, 1), (upper, -1)):
        step = 1e-5 * inward * min(upper - lower, edge, 1 - edge)
        inside, outside = solution.value(t, [edge + step, edge - step], derivative=1)
        assert inside == pytest.approx(outside, rel=1e-3, abs=1e-3)


@given(methods, zero_one)
def test_the_value_is_concave_and_never_falls_with_time(method, arguments):
    solution = solve(method, arguments)
    value = solution.value(times(solution), STATES)
    slack = 4 * solution.tol * value.max()
    assert np.diff(value, 2, axis=1).max() <= slack
    assert np.diff(value, axis=0).min() >= -slack


@given(methods, zero_one)
def test_the_boundaries_close_in_on_the_kink(method, arguments):
    solution = solve(method, arguments)
    lower, upper = solution.boundaries(times(solution).ravel(), "log_odds")
    assert np.diff(lower).min() >= -2 * solution.tol
    assert np.diff(upper).max() <= 2 * solution.tol
    assert lower.max() <= np.log(arguments["false_positive_loss"]) <= upper.min()
