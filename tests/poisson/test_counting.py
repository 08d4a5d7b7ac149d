import numpy as np
import pytest

import freeboundary as fb


@pytest.fixture(scope="module")
def solution():
    return fb.solve(fb.PoissonTest(fb.Gamma(2, 1), 0.02, threshold=2))


@pytest.mark.parametrize("count", [0, 1])
def test_h0_is_reported_when_it_fell(solution, count):
    status = fb.Monitor(solution).update(count, t=9)
    assert status.verdict == "accept H0"
    assert solution.boundaries(status.stopped_at * np.array([1 - 1e-9, 1]))[0].tolist() == [-1, 0]
    assert status.stopped_at == pytest.approx(fb.operating_characteristics(solution, 0).expected_time)


def test_a_total_is_not_taken_for_a_silence(solution):
    assert fb.Monitor(solution).update(10, t=5).verdict == "continue"


def test_the_monitor_repeats_simulated_tests(solution):
    for t, x, verdict in fb.simulate(solution, 40, rng=1, paths=40).paths:
        status = fb.Monitor(solution).update(np.diff(x), t[1:])
        assert (status.verdict, status.stopped_at) == (verdict, t[-1])


def test_a_test_that_outlasts_all_expectation_is_still_followed():
    solution = fb.solve(fb.PoissonTest(fb.Gamma(1, 1), 0.02, threshold=1))
    t = np.arange(2000) + 0.25
    status = fb.Monitor(solution).update(np.ones(2000), t)
    counts, (lower, upper) = np.arange(1, 2001), solution.boundaries(t)
    first = np.argmax((counts - 1 <= lower) | (counts >= upper))
    assert solution.result.steps.times[-1] < t[first - 1] < status.stopped_at <= t[first]


@pytest.mark.parametrize("count", [-1, 0.5])
def test_only_counts_are_taken(solution, count):
    monitor = fb.Monitor(solution)
    with pytest.raises(ValueError, match="whole and not negative"):
        monitor.update([1, count])
    assert monitor.status.t == 0


def test_a_rate_cannot_be_negative(solution):
    with pytest.raises(ValueError, match="negative"):
        fb.simulate(solution, 10, drift=-1)
