import math
import re

import numpy as np
import pytest

import freeboundary as fb
from tests.references import STANDARD_RISK, standard_test


@pytest.mark.parametrize("horizon", [1, math.inf])
def test_errors_fall_at_a_high_order_and_are_estimated(horizon):
    test = standard_test(horizon=horizon)
    exact = fb.solve(test, fb.IntegralEquation(), 1e-9)
    study = fb.convergence(test, [16, 32, 64, 128], fb.IntegralEquation(), reference=exact)
    assert [solution.work.n_time for solution in study.solutions] == [16, 32, 64, 128]
    assert study.orders["boundary"].mean() > 3
    for solution, error in zip(study.solutions, study.errors["boundary"], strict=True):
        assert error / 3 < solution.error.boundary < 10 * error


def test_many_nodes_reach_the_reference():
    solution = fb.solve(standard_test(), fb.IntegralEquation(np.int64(800)))
    assert solution.risk == pytest.approx(STANDARD_RISK, rel=2e-10)


@pytest.mark.parametrize(("cost", "horizon"), [(1e-8, math.inf), (1e-6, 1e7)])
def test_too_few_nodes_are_refused_with_a_number_that_works(cost, horizon):
    test = standard_test(cost=cost, horizon=horizon)
    with pytest.raises(ValueError, match="n_time=8 is too few") as refusal:
        fb.solve(test, fb.IntegralEquation(8))
    enough = int(re.findall(r"\d+", str(refusal.value))[-1])
    assert fb.solve(test, fb.IntegralEquation(enough)).work.n_time == enough


@pytest.mark.parametrize(
    ("n_time", "advice"), [(1e9, "use n_time=12800"), (2, "at least 4"), (10.5, "whole")]
)
def test_bad_sizes_are_refused(n_time, advice):
    with pytest.raises(ValueError, match=advice):
        fb.IntegralEquation(n_time)
