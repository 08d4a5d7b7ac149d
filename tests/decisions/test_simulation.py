import numpy as np
import pytest

import freeboundary as fb
from tests.references import STANDARD_RISK, standard_test


def assert_agrees(simulated, exact, names):
    for name in names:
        error = getattr(simulated.standard_error, name)
        assert np.all(np.abs(getattr(simulated, name) - getattr(exact, name)) <= 4 * error + 1e-4), name


def test_over_the_prior(solution):
    simulated = fb.simulate(solution, 50_000, rng=1)
    assert_agrees(simulated, fb.operating_characteristics(solution), ["power", "expected_time"])
    assert abs(simulated.risk - solution.risk) <= 4 * simulated.standard_error.risk + 1e-4


def test_at_given_drifts(solution):
    exact = fb.operating_characteristics(solution, [0, 1.5])
    simulated = fb.simulate(solution, 20_000, [0, 1.5], rng=2)
    assert_agrees(simulated, exact, ["power", "expected_time"])
    t = np.median(simulated.times)
    np.testing.assert_allclose((simulated.times <= t).mean(axis=1), exact.stopped_by(t), atol=0.015)


def test_no_bias_is_left_at_a_million_paths():
    simulated = fb.simulate(fb.solve(standard_test()), 1e6, rng=3)
    assert abs(simulated.expected_time - 0.670575948) < 3 * simulated.standard_error.expected_time
    assert abs(simulated.risk - STANDARD_RISK) < 3 * simulated.standard_error.risk


def test_a_rule_with_jumps_and_kinks():
    rule = fb.Rule(lambda t: -abs(t - 1) - 0.5, lambda t: np.where(t < 0.7, 2, 0.5), 3, noise=1.2)
    simulated = fb.simulate(rule, 200_000, 0.3, rng=4)
    assert_agrees(simulated, fb.operating_characteristics(rule, 0.3), ["power", "expected_time"])
    assert simulated.risk is None


def test_a_seed_repeats_and_a_generator_moves_on(solution):
    rng = np.random.default_rng(5)
    first, second = fb.simulate(solution, 50, rng=rng), fb.simulate(solution, 50, rng=rng)
    np.testing.assert_array_equal(first.times, fb.simulate(solution, 50, rng=5).times)
    assert not np.array_equal(first.drifts, second.drifts)


def test_paths_stay_inside_until_they_stop(solution):
    simulated = fb.simulate(solution, 30, rng=6, paths=5)
    assert [path.t[-1] for path in simulated.paths] == simulated.times[:5].tolist()
    for t, x, _ in simulated.paths:
        lower, upper = solution.boundaries(t[1:-1], "x")
        assert np.all((lower - 1e-2 < x[1:-1]) & (x[1:-1] < upper + 1e-2))
    assert len(simulated.plot().lines) == 2 + 2 * 5
    assert "±" in repr(simulated)


@pytest.mark.parametrize("n", [0, 2.5, 1e12])
def test_bad_sizes(n):
    with pytest.raises(ValueError, match=r"^n "):
        fb.simulate(fb.Rule(-1, 1), n, 0)
