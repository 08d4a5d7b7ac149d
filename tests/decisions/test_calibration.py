import pickle
import re

import numpy as np
import pytest

import freeboundary as fb
from tests.designs import round_trip

TRIAL = {"alternative": 1, "alpha": 0.025, "power": 0.9}
FIXED_SAMPLE = 10.507423
LOOKS = 1.2 * FIXED_SAMPLE * np.arange(1, 6) / 5


@pytest.mark.parametrize(
    "changes",
    [{"horizon": 60}, {}, {"looks": [15, 30, 45]}, {"horizon": 60, "loss": "linear"}],
    ids=["horizon", "no horizon", "looks", "linear"],
)
def test_the_rule_has_the_wanted_error_rates(changes):
    test = fb.SequentialTest(fb.Normal(1.2, 1), 1, threshold=1, noise=2, **changes)
    found = fb.calibrate(test, alternative=2, alpha=0.05, power=0.9)
    again = fb.SequentialTest(
        test.prior, found.cost, threshold=1, noise=2, false_positive_loss=found.loss_ratio, **changes
    )
    np.testing.assert_allclose(
        fb.operating_characteristics(fb.solve(again), [1, 2]).power, [0.05, 0.9], atol=1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "wishes", "reason"),
    [
        ({"horizon": 10}, {}, "needs a horizon beyond 24.73"),
        ({}, {"alpha": 0.9}, "power above alpha"),
        ({}, {"null": 1}, "above null"),
        ({"prior": fb.Discrete([1, 2])}, {}, "wholly in H1"),
        ({"looks": [200, 400]}, {}, "the nearest has"),
    ],
)
def test_it_says_why_no_rule_does(arguments, wishes, reason):
    with pytest.raises(ValueError, match=reason):
        fb.calibrate(
            fb.SequentialTest(**{"prior": fb.Normal(0, 1), "cost": 1} | arguments), alternative=0.5, **wishes
        )


@pytest.mark.parametrize(
    ("prior", "cost", "ratio"),
    [(fb.Normal(0, 100), 0.0177193, 204.871), (fb.Normal(1, 0.25), 0.0475279, 4.15308e6)],
)
def test_very_wide_and_very_sure_priors(prior, cost, ratio):
    found = fb.calibrate(fb.SequentialTest(prior, 1, looks=LOOKS, loss="linear"), **TRIAL, tol=1e-6)
    assert (found.cost, found.loss_ratio) == pytest.approx((cost, ratio), rel=1e-4)


@pytest.mark.parametrize("schedule", [{"looks": LOOKS}, {"horizon": LOOKS[-1]}])
def test_loss_ratios_go_as_far_as_the_solvers(schedule):
    found = fb.calibrate(fb.SequentialTest(fb.Normal(1, 0.15), 1, **schedule), **TRIAL)
    assert found.loss_ratio > 1e11
    with pytest.raises(ValueError, match=r"search found no .* limit of 1e12"):
        fb.calibrate(fb.SequentialTest(fb.Normal(1, 0.1), 1, **schedule), **TRIAL)


@pytest.mark.parametrize("seed", range(12))
def test_round_trips(seed):
    assert round_trip(seed) <= 1e-4


@pytest.mark.parametrize("looks", [[FIXED_SAMPLE], [FIXED_SAMPLE, 100]])
def test_a_fixed_sample_is_a_design_too(looks):
    found = fb.calibrate(fb.SequentialTest(fb.Normal(0, 1), 1, looks=looks), **TRIAL)
    rates = fb.operating_characteristics(found.solution, [0, 1]).power
    np.testing.assert_allclose(rates, [0.025, 0.9], atol=1e-4)


def test_no_design_on_a_grid_is_nearer_than_the_nearest():
    prior, looks = fb.Normal(0, 1), [9, 12]
    with pytest.raises(ValueError, match="reach_first_look=True") as refusal:
        fb.calibrate(fb.SequentialTest(prior, 1, looks=looks), **TRIAL)
    nearest = np.array(re.search(r"nearest has (\S+) and (\S+);", str(refusal.value)).groups(), float)
    for cost in np.geomspace(0.01, 0.1, 15):
        for ratio in np.geomspace(30, 300, 15):
            solution = fb.solve(fb.SequentialTest(prior, cost, looks=looks, false_positive_loss=ratio))
            rates = fb.operating_characteristics(solution, [0, 1]).power
            assert np.abs(rates - [0.025, 0.9]).max() > np.abs(nearest - [0.025, 0.9]).max() - 1e-4


def test_it_can_insist_on_the_first_look():
    found = fb.calibrate(fb.SequentialTest(fb.Normal(0, 1), 1, looks=[9, 12]), **TRIAL, reach_first_look=True)
    solution = found.solution
    assert fb.solve(solution.problem).first_move != fb.Monitor(solution).status.verdict == "continue"
    np.testing.assert_allclose(fb.operating_characteristics(solution, [0, 1]).power, [0.025, 0.9], atol=1e-4)
    assert fb.operating_characteristics(solution).risk == pytest.approx(solution.risk, rel=1e-4)
    assert solution.value(0, 0.5) == pytest.approx(solution.risk, rel=1e-4)
    with pytest.raises(ValueError, match="needs a test with looks"):
        fb.calibrate(fb.SequentialTest(fb.Normal(0, 1), 1), **TRIAL, reach_first_look=True)


def test_a_poisson_test_can_insist_too():
    test = fb.PoissonTest(fb.Gamma(2, 1), 1, threshold=2, looks=[5, 9])
    solution = pickle.loads(pickle.dumps(fb.solve(test, fb.CountRecursion(reach_first_look=True))))
    assert fb.solve(test).first_move != solution.first_move == "continue"
    assert fb.operating_characteristics(solution).risk == pytest.approx(solution.risk)


def test_a_poisson_test_that_is_watched_meets_the_rates():
    found = fb.calibrate(fb.PoissonTest(fb.Gamma(2, 1), 1, 30, threshold=2), alternative=3)
    np.testing.assert_allclose(
        fb.operating_characteristics(found.solution, [2, 3]).power, [0.05, 0.8], atol=1e-4
    )


def test_counts_at_looks_err_on_the_safe_side():
    found = fb.calibrate(
        fb.PoissonTest(fb.Gamma(2, 1), 1, threshold=2, looks=[5, 10, 15, 20, 25]), alternative=3
    )
    alpha, power = fb.operating_characteristics(found.solution, [2, 3]).power
    assert 0.04 < alpha <= 0.05
    assert 0.8 <= power < 0.82
