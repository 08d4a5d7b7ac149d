import pickle

import cloudpickle
import numpy as np
import pytest

import freeboundary as fb
from tests.references import STANDARD_RISK, load

ROWS = load("poisson")


def rate_test(**changes):
    return fb.PoissonTest(**{"prior": fb.Gamma(2, 1), "cost": 0.02, "threshold": 2} | changes)


@pytest.mark.parametrize("name", ROWS)
def test_reference_rows(name):
    given = dict(ROWS[name]["test"])
    solution = fb.solve(fb.PoissonTest(fb.Gamma(given.pop("shape"), given.pop("rate")), **given), tol=1e-9)
    assert solution.risk == pytest.approx(ROWS[name]["risk"], rel=1e-9 if "looks" in given else 5e-7)


def test_dense_looks_approach_continuous_watching():
    watched = fb.solve(rate_test(horizon=4)).risk
    excess = [fb.solve(rate_test(looks=np.linspace(0, 4, n + 1)[1:])).risk - watched for n in (100, 1000)]
    assert 0 < excess[1] < excess[0] / 7


def test_many_events_approach_the_brownian_test():
    # A rate of n ± √n, seen through a noise of √n, is the standard test.
    gaps = [
        abs(fb.solve(fb.PoissonTest(fb.Gamma(n, 1), 0.05, 1, threshold=n)).risk - STANDARD_RISK)
        for n in (100, 10_000)
    ]
    assert gaps[1] < min(gaps[0] / 10, 1e-4)


def test_waiting_comes_and_goes_until_it_ends_for_good():
    end = 2 * (2 / np.sqrt(2 * np.pi) / 0.02) ** 2 - 1
    solution = fb.solve(rate_test())
    before, after = (
        np.diff(solution.boundaries(end * part + np.linspace(0, 1, 500)), axis=0) for part in (0.9, 1.02)
    )
    assert set(before.ravel()) == {1, 2}
    assert set(after.ravel()) == set(np.diff(solution.boundaries(1e9))) == {1}


def test_late_boundaries_do_not_depend_on_where_the_solver_starts():
    solution, t = fb.solve(rate_test()), np.linspace(0, 200, 4001)
    np.testing.assert_array_equal(np.array(solution.boundaries(t))[:, 3000:], solution.boundaries(t[3000:]))
    assert solution.risk == pytest.approx(fb.solve(rate_test(horizon=300)).risk, rel=1e-12)


@pytest.mark.parametrize("changes", [{"horizon": 10}, {"looks": [1, 2, 5, 10]}])
def test_the_value_is_below_the_loss_just_where_one_waits(changes):
    solution, counts = fb.solve(rate_test(**changes)), np.arange(15)
    lower, upper = solution.boundaries(2)
    gain = np.min(solution.problem.verdict_losses(2, counts), axis=0) - solution.value(2, counts)
    np.testing.assert_array_equal(gain > 0, (lower < counts) & (counts < upper))
    assert solution.value([0, 10], 0)[0] == pytest.approx(solution.risk)
    assert pickle.loads(cloudpickle.dumps(solution)).value(2, 4) == solution.value(2, 4)


def test_a_start_far_from_the_threshold_keeps_its_tiny_risk():
    solution = fb.solve(rate_test(prior=fb.Gamma(1, 100)))
    assert (solution.first_move, solution.risk) == (
        "accept H0",
        pytest.approx(np.exp(-200), rel=1e-12, abs=0),
    )


@pytest.mark.parametrize("prior", [fb.Gamma(1, 1e-9), fb.Gamma(1, 7)])
@pytest.mark.parametrize("changes", [{"horizon": 300}, {"looks": [1, 10, 100]}])
def test_a_tiny_risk_from_waiting_has_an_honest_estimate(prior, changes):
    solution = fb.solve(rate_test(prior=prior, cost=1e-10, **changes))
    assert solution.first_move == "continue"
    forward = fb.operating_characteristics(solution).risk
    assert solution.risk == pytest.approx(forward, rel=3 * solution.error.value + 1e-9, abs=0)


def test_the_table_and_the_plot_show_counts():
    solution = fb.solve(rate_test(looks=[1, 2]))
    assert solution.table().to_records()[-1] == {"t": 2, "lower": 4, "upper": 5}
    assert solution.boundaries(1.5) == (-1, np.inf)
    assert "count" in fb.solve(rate_test()).plot().get_ylabel()


def test_refusals():
    with pytest.raises(TypeError, match="Gamma"):
        rate_test(prior=fb.Normal(2, 1))
    with pytest.raises(ValueError, match="SequentialTest"):
        fb.solve(rate_test(cost=1e-9))
