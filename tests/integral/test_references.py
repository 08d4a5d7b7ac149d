import numpy as np
import pytest

import freeboundary as fb
from tests.references import build_test, load

ROWS = load("sequential_test")


@pytest.mark.parametrize("tol", [1e-4, 1e-9])
@pytest.mark.parametrize("name", ROWS)
def test_each_row_is_within_tol_and_three_estimates(name, tol):
    row = ROWS[name]
    solution = fb.solve(build_test(row["test"]), fb.IntegralEquation(), tol)
    risk_slack, boundary_slack = np.minimum(tol, 3 * np.array(solution.error)) + 2 * row["uncertainty"]
    assert solution.risk == pytest.approx(row["risk"], rel=risk_slack, abs=0)
    np.testing.assert_allclose(
        solution.boundaries(row["t"], "log_odds"),
        [row["lower_log_odds"], row["upper_log_odds"]],
        rtol=0,
        atol=boundary_slack,
    )
