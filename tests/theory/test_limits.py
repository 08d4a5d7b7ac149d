"""Closed forms and long-term limits."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit

import freeboundary as fb
from tests.theory.strategies import methods, normals, powers, sizes, solve


def wald(spacing, cost):
    """The upper boundary in log-odds and the risk from even odds, for two points and unit losses."""
    k = 2 * cost / spacing**2
    edge = brentq(lambda odds: 2 * k * (odds + math.sinh(odds)) - 1, 0, 50, xtol=1e-14)
    return edge, expit(-edge) + k * edge * math.tanh(edge / 2)


@given(methods, sizes, sizes, powers(-7, 2))
def test_two_points_give_the_closed_form(method, below, above, cost):
    solution = solve(method, {"prior": fb.Discrete([-below, above]), "cost": cost})
    edge, risk = wald(below + above, cost)
    assert solution.risk == pytest.approx(risk, rel=solution.tol, abs=0)
    assert solution.boundaries(0, "log_odds") == pytest.approx((-edge, edge), abs=solution.tol)


@given(methods, sizes, sizes, st.floats(1.5, 5), powers(-3, 0))
def test_the_nearest_points_set_the_long_term_limits(method, below, above, farther, cost):
    solution = solve(
        method, {"prior": fb.Discrete([-farther * below, -below, above, farther * above]), "cost": cost}
    )
    edge, _ = wald(below + above, cost)
    assert solution.asymptotes == pytest.approx(expit([-edge, edge]))
    _, upper = solution.boundaries([0, 1e4, math.inf], "log_odds")
    assert upper[0] > edge
    np.testing.assert_allclose(upper[1:], edge, 0, solution.tol)


@given(methods, normals, powers(-3, 0), powers(4, 9))
def test_with_no_gap_the_region_narrows_like_the_squared_volatility(method, prior, cost, lateness):
    solution = solve(method, {"prior": prior, "cost": cost})
    t = lateness / cost
    lower, upper = solution.boundaries(t)
    assert upper - lower == pytest.approx(solution.problem.volatility(t, 0.5) ** 2 / cost, rel=0.01, abs=0)
