import numpy as np
import pytest

import freeboundary as fb
from tests.references import build_test, load

ROWS = load("sequential_test")


@pytest.mark.parametrize("tol", [1e-4, 1e-6])
@pytest.mark.parametrize("name", ROWS)
def test_error_is_within_tol_and_three_estimates(name, tol):
    row = ROWS[name]
    solution = fb.solve(build_test(row["test"]), tol=tol)
    slack = 2 * row["uncertainty"]
    found = np.array(solution.boundaries(row["t"], "log_odds"))
    right = np.array([row["lower_log_odds"], row["upper_log_odds"]])
    assert max(solution.error) <= tol
    assert abs(solution.risk / row["risk"] - 1) <= min(tol, 3 * solution.error.value) + slack
    assert np.abs(found - right).max() <= min(tol, 3 * solution.error.boundary) + slack
    np.testing.assert_allclose(found[1] - found[0], right[1] - right[0], rtol=0.01)
