import math

import numpy as np
import pytest
from scipy import stats

import freeboundary as fb
from tests.references import standard_test

METHOD = fb.IntegralEquation()


def test_late_boundaries_are_those_of_no_stand_in_horizon():
    solution = fb.solve(standard_test(horizon=math.inf), METHOD)
    _, upper = solution.boundaries([1e9, math.inf], "log_odds")
    np.testing.assert_allclose(upper, [6.366e-9, 0], rtol=1e-3)


@pytest.mark.parametrize("loss", ["zero_one", "linear"])
def test_a_distant_horizon_closes_the_region_as_a_near_one_does(loss):
    remaining = np.array([30, 3, 0.125, 0])
    near, far = (
        fb.solve(fb.SequentialTest(fb.Discrete([-0.3, 0.7]), 0.01, horizon, loss=loss), METHOD, 1e-8)
        for horizon in (40, 1e6)
    )
    np.testing.assert_allclose(far.boundaries(1e6 - remaining), near.boundaries(40 - remaining), atol=1e-7)
    np.testing.assert_allclose(far.value(1e6 - remaining, 0.4), near.value(40 - remaining, 0.4), rtol=1e-7)


def test_a_narrow_region_closes_in_the_same_shape_at_any_cost():
    shapes = []
    for cost, horizon in ((100, 1e-3), (1e4, 1)):
        solution = fb.solve(fb.SequentialTest(fb.Discrete([-0.5, 0.5]), cost, horizon), METHOD, 1e-8)
        shapes.append(cost * solution.boundaries(horizon - np.array([0.1, 0.01]) / cost**2, "log_odds")[1])
    np.testing.assert_allclose(*shapes, rtol=1e-4)


@pytest.mark.parametrize(
    ("prior", "cost", "upper"),
    [
        (stats.cauchy(), 0.02, math.inf),
        (stats.laplace(0, 0.5), 0.01, math.inf),
        (stats.laplace(0, 0.5), 0.02, 3.8669),
    ],
)
def test_heavy_tails_give_their_limit_at_the_start(prior, cost, upper):
    solution = fb.solve(fb.SequentialTest(prior, cost, 5), METHOD)
    assert solution.boundaries(0, "log_odds") == pytest.approx((-upper, upper), abs=2e-4)


@pytest.mark.parametrize(
    "test",
    [
        fb.SequentialTest(fb.Discrete([-1.4, 0, 1]), 0.02, loss="linear", at_threshold="H1"),
        fb.SequentialTest(fb.Mixture([fb.Normal(-1.2, 0.04), fb.Normal(0.9, 0.04)], [3, 2]), 0.9),
        fb.SequentialTest(fb.Discrete([-0.25, 0, 1]), 2e-8, false_negative_loss=1e4, at_threshold="H1"),
        fb.SequentialTest(stats.t(6, -0.3), 0.06, false_positive_loss=400),
        fb.SequentialTest(stats.cauchy(-0.34), 400),
        fb.SequentialTest(stats.gamma(2.3, -0.7), 0.02, 3e-6, false_positive_loss=3.6),
    ],
    ids=[
        "narrows-exponentially",
        "changes-suddenly",
        "turns-a-corner",
        "hugs-the-start",
        "sweeps-past-the-start",
        "comes-to-rest",
    ],
)
def test_awkward_boundaries_stay_within_the_estimate(test):
    rough, exact = (fb.solve(test, METHOD, tol) for tol in (1e-4, 1e-9))
    assert rough.risk == pytest.approx(exact.risk, rel=3 * rough.error.value + 1e-9, abs=0)
    np.testing.assert_allclose(rough.boundary_sample(), exact.boundary_sample(), 0, 3 * rough.error.boundary)
