import pickle

import cloudpickle
import numpy as np
import pytest
from scipy import integrate, stats

import freeboundary as fb
from tests.references import STANDARD_RISK, build_test, load, standard_test

ROWS = load("looks")
FIVE = [0.2, 0.4, 0.6, 0.8, 1]


@pytest.mark.parametrize("tol", [1e-4, 1e-8])
@pytest.mark.parametrize("name", ROWS)
def test_reference_rows(name, tol):
    row = ROWS[name]
    solution = fb.solve(build_test(row["test"]), tol=tol)
    assert solution.risk == pytest.approx(row["risk"], rel=3 * solution.error.value + 1e-9)
    found = solution.boundaries(row["test"]["looks"], "x")
    np.testing.assert_allclose(found, [row["lower_x"], row["upper_x"]], rtol=tol + 1e-8, atol=1e-9)


def test_the_risk_falls_to_the_continuous_one_at_first_order():
    counts = [10, 100, 1000]
    excess = [
        fb.solve(standard_test(looks=np.linspace(0, 1, n + 1)[1:])).risk - STANDARD_RISK for n in counts
    ]
    assert excess[-1] > 0
    np.testing.assert_allclose(np.diff(np.log10(excess)), -1, atol=0.05)


@pytest.mark.parametrize(("prior", "loss"), [(stats.cauchy(), "zero_one"), (stats.uniform(-1, 3), "linear")])
def test_so_it_does_for_other_priors_and_losses(prior, loss):
    watched = fb.solve(standard_test(prior=prior, loss=loss), tol=1e-5).risk
    tests = [standard_test(prior=prior, loss=loss, looks=np.linspace(0, 1, n + 1)[1:]) for n in (20, 200)]
    coarse, dense = (fb.solve(test, tol=1e-5).risk - watched for test in tests)
    assert dense == pytest.approx(coarse / 10, rel=0.2)


def test_one_look_under_a_linear_loss_has_a_closed_form():
    solution = fb.solve(standard_test(looks=[1], loss="linear"), tol=1e-9)
    assert solution.risk == pytest.approx(0.05 + (1 - 0.5**0.5) / np.sqrt(2 * np.pi), rel=1e-9)


def test_a_tiny_risk_keeps_its_digits():
    solution = fb.solve(fb.SequentialTest(fb.Discrete([-1, 1]), 1e-12, looks=[40]), tol=1e-9)
    assert solution.risk == pytest.approx(40e-12 + stats.norm.sf(40**0.5), rel=1e-9, abs=0)


def test_boundaries_are_right_where_waiting_is_almost_free():
    step, cost = 1e-6, 1e-8
    solution = fb.solve(fb.SequentialTest(fb.Discrete([-0.5, 0.5]), cost, looks=[step, 2 * step]), tol=1e-9)
    x = solution.boundaries(step, "x")[0]

    def saving(z):
        return np.exp(-step / 8) * np.sinh(z * step**0.5 / 2) * stats.norm.pdf(z - x / step**0.5)

    gain = integrate.quad(saving, 0, 5, epsabs=0, epsrel=1e-10)[0] / np.cosh(x / 2)
    assert gain == pytest.approx(cost * step, rel=1e-6, abs=0)


def test_boundaries_are_infinite_between_looks_and_forgive_rounding():
    solution = fb.solve(standard_test(looks=FIVE))
    assert solution.boundaries(0.5, "x") == (-np.inf, np.inf)
    assert solution.boundaries(3 * 0.2) == solution.boundaries(0.6)


def test_a_look_where_waiting_never_pays_has_both_boundaries_at_indifference():
    solution = fb.solve(standard_test(horizon=50, looks=[1, 50], false_positive_loss=3))
    np.testing.assert_allclose(solution.boundaries(1), 0.75)


def test_the_value_is_the_risk_at_the_start_and_the_loss_on_a_boundary():
    solution = fb.solve(standard_test(looks=FIVE), tol=1e-8)
    lower, _ = solution.boundaries(0.4)
    assert solution.value(0, 0.5) == pytest.approx(solution.risk)
    assert solution.value(0.4, lower + 1e-9) == pytest.approx(lower)
    assert solution.value(0.5, 1e-6) == pytest.approx(0.05 * 0.1, abs=2e-6)


@pytest.mark.parametrize("t", [0.4, 0.5])
def test_derivatives_of_the_value(t):
    solution = fb.solve(standard_test(looks=FIVE), tol=1e-8)
    below, middle, above = solution.value(t, [0.399, 0.4, 0.401])
    assert solution.value(t, 0.4, 1) == pytest.approx((above - below) / 2e-3, rel=1e-5)
    assert solution.value(t, 0.4, 2) == pytest.approx((above - 2 * middle + below) / 1e-6, rel=1e-4)


def test_a_solution_survives_pickling():
    solution = fb.solve(standard_test(looks=FIVE))
    value = solution.value(0.3, 0.4)
    assert pickle.loads(cloudpickle.dumps(solution)).value(0.3, 0.4) == value
