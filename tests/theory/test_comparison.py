"""What the theory says of two related tests."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import freeboundary as fb
from tests.theory.strategies import arguments, methods, normals, powers, solve


@given(methods, arguments(), powers(0.01, 1))
def test_the_risk_rises_with_the_cost(method, arguments, factor):
    cheap, dear = (solve(method, arguments, cost=arguments["cost"] * each) for each in (1, factor))
    assert cheap.risk <= dear.risk * (1 + 2 * dear.tol)


@given(methods, arguments(horizon=powers(-1, 1)), powers(0.01, 2) | st.just(math.inf))
def test_a_longer_horizon_lowers_the_risk_and_widens_the_region(method, arguments, factor):
    short, long = (solve(method, arguments, horizon=arguments["horizon"] * each) for each in (1, factor))
    assert long.risk <= short.risk * (1 + 2 * short.tol)
    lower, upper = np.subtract(long.boundaries(0, "log_odds"), short.boundaries(0, "log_odds"))
    assert max(lower, -upper) <= 2 * short.tol


@given(methods, arguments(normals), powers(-6, 6), powers(-6, 6), powers(-6, 6), st.floats(-10, 10))
def test_units_change_only_the_units_of_the_answer(method, arguments, time, signal, loss, threshold):
    drift, prior = signal / time, arguments["prior"]
    per_error = loss / drift if arguments["loss"] == "linear" else loss
    plain = solve(method, arguments)
    rescaled = solve(
        method,
        arguments,
        prior=fb.Normal(drift * (prior.mean + threshold), drift * prior.sd),
        threshold=drift * threshold,
        noise=signal / math.sqrt(time),
        cost=arguments["cost"] * loss / time,
        horizon=arguments["horizon"] * time,
        false_positive_loss=arguments["false_positive_loss"] * per_error,
        false_negative_loss=per_error,
    )
    assert rescaled.risk == pytest.approx(loss * plain.risk, rel=2 * plain.tol, abs=0)
    t = np.array([0, 0.3, 0.9]) * min(arguments["horizon"], 30)
    np.testing.assert_allclose(
        rescaled.boundaries(time * t, "log_odds"), plain.boundaries(t, "log_odds"), 0, 2 * plain.tol
    )
