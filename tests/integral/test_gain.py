import math

import cloudpickle
import numpy as np
import pytest

import freeboundary as fb
from tests.references import standard_test


@pytest.fixture(scope="module")
def cheap():
    return fb.solve(standard_test(cost=1e-7, horizon=math.inf), fb.IntegralEquation(), 1e-8)


def test_values_at_many_times_are_those_at_a_few(cheap):
    t, pi = np.random.default_rng(0).random((2, 5000))
    np.testing.assert_allclose(cheap.value(100 * t, pi)[:20], cheap.value(100 * t[:20], pi[:20]), rtol=1e-8)


def test_the_value_solves_the_equation_between_the_boundaries(cheap):
    t, pi, step = 50, np.array([1e-3, 0.2, 0.5, 0.9]), 0.01
    rate = (cheap.value(t + step, pi) - cheap.value(t - step, pi)) / (2 * step)
    diffusion = cheap.problem.volatility(t, pi) ** 2 / 2 * cheap.value(t, pi, derivative=2)
    np.testing.assert_allclose(rate + 1e-7, -diffusion, rtol=1e-5)


def test_a_solution_survives_cloudpickle(cheap):
    assert cloudpickle.loads(cloudpickle.dumps(cheap)).value(1, 0.3) == cheap.value(1, 0.3)
