import math

import numpy as np
import pytest
from scipy.special import ndtr

import freeboundary as fb

DRIFTS = np.array([-2, 0.01, 1, 4])


def test_collapsing_boundaries():
    found = fb.operating_characteristics(
        fb.Rule(lambda t: -np.exp(-t), lambda t: math.exp(-t)), 0.5, tol=1e-9
    )
    assert found.power == pytest.approx(0.658883686234, abs=1e-9)
    assert found.expected_time == pytest.approx(0.436297949206, abs=1e-9)


@pytest.mark.parametrize("drifts", [DRIFTS, np.array([-30, 1e3, 1e5])])
@pytest.mark.parametrize("slope", [0, 50])
def test_walds_formulas(drifts, slope):
    rule = fb.Rule(lambda t: slope * t - 4, lambda t: slope * t + 6, noise=2)
    found = fb.operating_characteristics(rule, 2 * drifts + slope)
    power = np.expm1(-4 * drifts) / np.expm1(-10 * drifts)
    np.testing.assert_allclose(found.power, power, atol=1e-6)
    np.testing.assert_allclose(found.expected_time, (5 * power - 2) / drifts, rtol=1e-6)


def test_one_boundary_gives_the_law_of_the_maximum():
    t = np.array([0.3, 0.77, 1])
    found = fb.operating_characteristics(fb.Rule(-np.inf, 2, 1), DRIFTS)
    exact = fb.brownian.crossing_probability(2, t, DRIFTS[:, None])
    np.testing.assert_allclose(found.stopped_by(t, "accept H1"), exact, atol=1e-6)


@pytest.mark.parametrize(
    "rule",
    [
        fb.Rule(1, 1, looks=[2]),
        fb.Rule(lambda t: np.where(t < 2, -np.inf, 1), lambda t: np.inf if t < 2 else 1, 2),
        fb.Rule(-1e6, 1e6 + 2, 2),
    ],
)
def test_a_fixed_sample_test(rule):
    found = fb.operating_characteristics(rule, DRIFTS)
    np.testing.assert_allclose(found.power, ndtr((2 * DRIFTS - 1) / 2**0.5), atol=1e-6)
    np.testing.assert_allclose(found.expected_time, 2, rtol=1e-6)


def test_a_boundary_that_jumps_in():
    rule = fb.Rule(-np.inf, lambda t: np.where(t < 1, np.inf, 0), 2)
    # A path is below 0 throughout [1, 2] with half the chance that the arcsine law gives to no zero there.
    assert fb.operating_characteristics(rule, 0).power == pytest.approx(0.75, abs=1e-6)


def test_two_looks_give_an_orthant_probability():
    rule = fb.Rule([-np.inf, 0], 0, looks=[1, 2])
    assert fb.operating_characteristics(rule, 0).power == pytest.approx(1 - 3 / 8, abs=1e-9)


def test_a_rule_that_starts_outside_stops_at_once():
    found = fb.operating_characteristics(fb.Rule(-2, -1, 1), 0)
    assert (found.power, found.expected_time, found.stopped_by(0)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fb.Rule(1, -1, 1), "swap"),
        (lambda: fb.Rule([-1, -2], 1, 1), "lower must be"),
        (lambda: fb.Rule(-1, lambda t: t * np.nan, 1), "upper"),
        (lambda: fb.operating_characteristics(fb.Rule(-1, 1)), "give drift"),
        (lambda: fb.operating_characteristics(fb.Rule(-np.inf, 1), 0), "for ever"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
