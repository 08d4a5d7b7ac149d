import numpy as np
import pytest

import freeboundary as fb
from tests.references import STANDARD_RISK, load, standard_test

ROW = load("sequential_test")["standard"]


def errors(n, **options):
    solution = fb.solve(standard_test(), fb.CrankNicolson(n, n, **options))
    upper = solution.boundaries(ROW["t"], "log_odds")[1]
    return abs(solution.risk / STANDARD_RISK - 1), np.abs(upper - ROW["upper_log_odds"]).max()


def test_risk_and_boundaries_converge_at_second_order():
    found = np.array([errors(n) for n in (100, 200, 400, 800)])
    np.testing.assert_allclose(np.log2(found[:-1] / found[1:]), 2, atol=0.2)
    assert (found[-1] < [2e-6, 2e-5]).all()


def test_equal_steps_lose_order_to_the_kink():
    assert 0.9 < np.log2(errors(200, grading=1)[0] / errors(400, grading=1)[0]) < 1.6


def test_estimate_matches_the_true_error():
    solution = fb.solve(standard_test(), fb.CrankNicolson(100, 100))
    np.testing.assert_allclose(solution.error, errors(100), rtol=0.1)


@pytest.mark.parametrize("omega", [None, 1.0, 1.95])
def test_plain_psor_gives_the_same_answer(omega):
    default, plain = (
        fb.solve(standard_test(), fb.CrankNicolson(120, 60, lcp=lcp))
        for lcp in (fb.PSOR(), fb.PSOR(omega, predictor=False))
    )
    assert plain.work.direct_solves == 0
    assert plain.work.sweeps > 10 * default.work.sweeps
    assert plain.risk == pytest.approx(default.risk, rel=1e-10)
    np.testing.assert_allclose(plain.boundaries(ROW["t"]), default.boundaries(ROW["t"]), atol=1e-7)


def test_plain_psor_survives_drift_on_a_fine_grid():
    solution = fb.solve(standard_test(), fb.CrankNicolson(400, 400, lcp=fb.PSOR(predictor=False)))
    assert solution.risk == pytest.approx(STANDARD_RISK, rel=1e-5)


def test_a_poor_contact_prediction_takes_few_direct_solves():
    assert fb.solve(standard_test(), fb.CrankNicolson(20_000, 10)).work.direct_solves < 1000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_space": 3}, "n_space must be a whole number of at least 8"),
        ({"n_time": 10.5}, "n_time must be a whole number"),
        ({"grading": 0}, "grading must lie between"),
        ({"n_space": 10**9, "n_time": 10**9}, "nearest that works is n_space=44721"),
    ],
)
def test_bad_grids_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fb.CrankNicolson(**arguments)


@pytest.mark.parametrize("omega", [0, 2, float("nan")])
def test_bad_omega_is_refused(omega):
    with pytest.raises(ValueError, match="omega"):
        fb.PSOR(omega)
