import numpy as np
import pytest
from scipy import stats

import freeboundary as fb
from freeboundary.problems.late import late_offsets

TWO_POINT_LOWER = 0.1345410584378


@pytest.mark.parametrize("cost", [1e-26, 1e-8, 0.05, 100])
@pytest.mark.parametrize("ratio", [1e-4, 1, 30])
@pytest.mark.parametrize(("loss", "distances"), [("zero_one", (1, 1)), ("linear", (0.1, 0.9))])
def test_two_points_get_smooth_fit_and_value_matching(cost, ratio, loss, distances):
    test = fb.SequentialTest(fb.Discrete([-0.1, 0.9]), cost, false_positive_loss=ratio, loss=loss).standard
    lower, upper = test.kink + late_offsets(test, np.array([0, 1e6, np.inf]))
    h0, h1 = 2 * cost / np.array(distances)
    np.testing.assert_allclose(h0 * (upper - lower) + h1 * (np.exp(upper) - np.exp(lower)), ratio, rtol=1e-7)
    np.testing.assert_allclose(h1 * (upper - lower) + h0 * (np.exp(-lower) - np.exp(-upper)), 1, rtol=1e-7)


@pytest.mark.parametrize("t", [1e12, 1e280])
def test_a_closing_region_keeps_its_relative_accuracy(t):
    offsets = late_offsets(fb.SequentialTest(fb.Normal(0, 1), 0.05).standard, np.array([t]))
    np.testing.assert_allclose(offsets[:, 0] * t, np.array([-20, 20]) / np.pi, rtol=1e-10)


def test_the_asymptotes_are_those_of_the_nearest_points():
    gap = fb.Mixture([stats.uniform(-2, 1.5), fb.Discrete([1.5, 4])], [1, 2])
    limits = fb.SequentialTest(gap, 0.05, noise=2).asymptotes
    assert limits == pytest.approx((TWO_POINT_LOWER, 1 - TWO_POINT_LOWER), abs=1e-12)


def test_without_a_gap_the_asymptotes_close_on_the_kink():
    assert fb.SequentialTest(stats.t(3), 0.05, false_positive_loss=3).asymptotes == pytest.approx(
        (0.75, 0.75)
    )
