import numpy as np
import pytest

import freeboundary as fb
from tests.references import build_test, load, standard_test

ROWS = load("characteristics")


@pytest.mark.parametrize("tol", [1e-4, 1e-6])
@pytest.mark.parametrize("name", ROWS)
def test_reference_rows(name, tol):
    row = ROWS[name]
    found = fb.operating_characteristics(fb.solve(build_test(row["test"]), tol=tol), row["drift"])
    np.testing.assert_allclose(found.power, row["power"], atol=tol + 2e-7, rtol=0)
    np.testing.assert_allclose(found.expected_time, row["expected_time"], rtol=3 * tol)


def test_it_is_as_accurate_as_a_tight_solution():
    solution = fb.solve(standard_test(), method=fb.IntegralEquation(), tol=1e-9)
    assert fb.operating_characteristics(solution).expected_time == pytest.approx(0.670575948, abs=2e-9)


def test_the_prior_average_gives_back_the_risk(solution):
    assert fb.operating_characteristics(solution).risk == pytest.approx(solution.risk, rel=1e-5)


def test_the_stopping_law_is_a_law(solution):
    found = fb.operating_characteristics(solution, [0, 0.5, 3])
    times, accept_h0, accept_h1 = found.stopping_law()
    assert min(accept_h0.min(), accept_h1.min()) >= 0
    np.testing.assert_allclose((accept_h0 + accept_h1) @ times, found.expected_time)
    np.testing.assert_allclose(found.stopped_by(np.inf), 1)
    np.testing.assert_allclose(found.stopped_by(np.inf, "accept H1"), found.power)


def test_results_take_the_shape_of_the_drift():
    found = fb.operating_characteristics(fb.solve(standard_test()), np.zeros((2, 3)))
    assert found.power.shape == found.expected_time.shape == (2, 3)
    assert found.stopped_by([0.1, 0.2]).shape == (2, 3, 2)
    assert len(found.table()) == 6


def test_plots(solution):
    curve = fb.operating_characteristics(solution, [2, 0, 1])
    np.testing.assert_array_equal(curve.plot().lines[0].get_ydata(), curve.power[[1, 2, 0]])
    assert "time" in curve.plot(what="expected_time").get_ylabel()
    assert len(fb.operating_characteristics(solution).plot().lines) == 2


def test_a_problem_is_not_a_solution():
    with pytest.raises(TypeError, match=r"fb\.solve"):
        fb.operating_characteristics(standard_test())
