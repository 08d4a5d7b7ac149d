import numpy as np
import pytest
from scipy import stats

import freeboundary as fb

NORMAL = fb.Normal(0, 1)


@pytest.mark.parametrize(
    ("prior", "function", "message"),
    [
        (NORMAL, lambda t, b: np.log(b), r"returned nan at t=0, b=-"),
        (NORMAL, lambda t, b: np.where(abs(t - 0.7) < 0.01, np.nan, b), r"returned nan at t=0\.69"),
        (fb.Discrete([0, 1]), lambda t, b: 1 / b, r"returned inf at t=0, b=0"),
        (NORMAL, lambda t, b: np.ones(5), r"returned the shape \(5,\) for t from .* and b from"),
        (NORMAL, lambda t, b: np.exp(b * b), r"has no expectation.*t=0, b="),
        (NORMAL, lambda t, b: 1 / (b - 0.3), r"has no expectation.*b=0\.3"),
        (stats.cauchy(), lambda t, b: b, r"has no expectation.*b="),
        (stats.laplace(), lambda t, b: np.exp(b), r"has no expectation.*b="),
    ],
)
def test_a_bad_function_is_named_with_where_it_failed(prior, function, message):
    with pytest.raises(ValueError, match=r"payoffs\['go'\]\(t, b\) " + message):
        fb.solve(fb.SequentialDecision(prior, {"stay": 0, "go": function}, 0.1, 1))
    with pytest.raises(ValueError, match=r"cost\(t, b\) " + message):
        fb.solve(fb.SequentialDecision(prior, {"stay": 0, "go": 1}, function, 1))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"payoffs": [0, 1]}, TypeError, "payoffs must map"),
        ({"payoffs": {"only": 0}}, ValueError, "two or more"),
        ({"payoffs": {"continue": 0, "b": 1}}, ValueError, "other than 'continue'"),
        ({"payoffs": {"a": np.nan, "b": 1}}, ValueError, r"payoffs\['a'\]"),
        ({"discount": -1}, ValueError, "discount"),
        ({"cost": 0}, ValueError, "free for ever"),
        ({"prior": stats.cauchy(), "horizon": 1}, ValueError, r"cauchy\(\) has tails too heavy"),
    ],
)
def test_bad_arguments(arguments, error, message):
    usual = {"prior": NORMAL, "payoffs": {"a": lambda t, b: b < 0, "b": lambda t, b: b > 0}, "cost": 0.1}
    with pytest.raises(error, match=message):
        fb.solve(fb.SequentialDecision(**usual | arguments))


def test_a_test_points_here_for_a_cost_that_is_a_function():
    with pytest.raises(TypeError, match="SequentialDecision"):
        fb.SequentialTest(NORMAL, lambda t, b: t)
