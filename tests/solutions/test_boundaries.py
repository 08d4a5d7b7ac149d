import cloudpickle
import numpy as np
import pytest

import freeboundary as fb
from tests.references import build_test, load, standard_test


@pytest.fixture(scope="module")
def solution():
    return fb.solve(standard_test())


@pytest.mark.parametrize("name", ["ab-test-units", "chernoff"])
def test_the_scales_describe_one_boundary(name):
    row = load("sequential_test")[name]
    test, t = build_test(row["test"]), row["t"]
    solution = fb.solve(test, fb.IntegralEquation(), 1e-7)
    x = solution.boundaries(t, "x")
    np.testing.assert_allclose(x, [row["lower_x"], row["upper_x"]], rtol=1e-5)
    np.testing.assert_allclose(test.posterior(t, x), solution.boundaries(t), rtol=1e-9)


@pytest.mark.parametrize("t", [0, np.float32(0.5), [0, 1], np.full((2, 3), 0.1), []])
@pytest.mark.parametrize("scale", ["pi", "log_odds", "x"])
def test_boundaries_have_the_shape_of_t(solution, t, scale):
    lower, upper = solution.boundaries(t, scale)
    assert lower.shape == upper.shape == np.shape(t)
    assert isinstance(lower, float) == np.isscalar(t)


@pytest.mark.parametrize(("t", "scale", "named"), [(2, "pi", "t"), (np.nan, "pi", "t"), (0, "odds", "scale")])
def test_bad_queries_are_named(solution, t, scale, named):
    with pytest.raises(ValueError, match=f"^{named} "):
        solution.boundaries(t, scale)


def test_the_stopping_set_is_two_intervals_until_the_horizon(solution):
    lower, upper = solution.boundaries(0.5)
    assert solution.stopping_set(0.5) == [(0, lower), (upper, 1)]
    assert solution.stopping_set(1) == [(0, 1)]


def test_nothing_stops_between_looks():
    solution = fb.solve(standard_test(looks=[0.5, 1]))
    assert [len(solution.stopping_set(t)) for t in (0.25, 0.5, 1)] == [0, 2, 1]
    assert list(solution.table()["t"]) == [0.5, 1]


@pytest.mark.parametrize(("point", "verdict", "x"), [(1, "H1", -np.inf), (-1, "H0", np.inf)])
def test_a_one_sided_prior_decides_at_once(point, verdict, x):
    solution = fb.solve(fb.SequentialTest(fb.Discrete([point, 2 * point]), 0.05, false_positive_loss=3))
    assert (solution.risk, solution.error) == (0, (0, 0))
    assert solution.boundaries(1) == pytest.approx((0.75, 0.75))
    assert solution.boundaries(1, "x") == (x, x)
    assert f"accept {verdict}" in str(solution)
    assert len(solution.table()) > 1


def test_a_solution_survives_cloudpickle(solution):
    copy = cloudpickle.loads(cloudpickle.dumps(solution))
    assert str(copy) == str(solution)
    assert copy.boundaries(0.3) == solution.boundaries(0.3)
    assert copy.value(0.3, 0.4) == solution.value(0.3, 0.4)


def test_a_grid_is_summarised_without_estimating_its_error():
    solution = fb.solve(standard_test(), fb.CrankNicolson(100, 100))
    assert "estimated error" not in solution._repr_html_()
    assert solution.error is solution.error
