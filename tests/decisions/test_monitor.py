import numpy as np
import pandas as pd
import pytest

import freeboundary as fb

TEST = {"prior": fb.Normal(0, 0.1), "cost": 1e-4}


@pytest.fixture(scope="module")
def watched():
    return fb.solve(fb.SequentialTest(**TEST, horizon=5000))


@pytest.fixture(scope="module")
def at_looks():
    return fb.solve(fb.SequentialTest(**TEST, looks=[100, 200, 300]))


@pytest.mark.parametrize("kind", ["watched", "at_looks"])
def test_batches_agree_with_single_updates(kind, request):
    solution, data = request.getfixturevalue(kind), np.random.default_rng(1).normal(0.2, 1, 320)
    monitor = fb.Monitor(solution)
    for value in data:
        monitor.update(value)
    assert monitor.status.verdict == "accept H1"
    for batch in (data, data.tolist(), pd.Series(data, index=np.arange(320)[::-1])):
        assert fb.Monitor(solution).update(batch) == monitor.status
    assert monitor.status.posterior_mean == pytest.approx(data.sum() / 420)
    assert monitor.plot().lines[-1].get_xdata() == monitor.status.stopped_at


@pytest.mark.parametrize("seed", range(5))
def test_dense_data_stop_at_their_first_crossing(watched, seed):
    t, data = np.arange(1, 100_001) / 20, np.random.default_rng(seed).normal(0, 0.05**0.5, 100_000)
    lower, upper = watched.boundaries(t, "x")
    first = np.argmax((data.cumsum() <= lower) | (data.cumsum() >= upper))
    assert fb.Monitor(watched).update(data, t).stopped_at == t[first]


def test_later_data_move_the_posterior_and_leave_the_verdict(watched):
    monitor = fb.Monitor(watched)
    stopped = monitor.update(np.ones(100))
    later = monitor.update(-np.ones(6000))
    assert (later.verdict, later.stopped_at) == ("accept H1", stopped.stopped_at)
    assert later.posterior < 0.01 < 0.99 < stopped.posterior


def test_verdicts_come_only_at_looks(at_looks):
    monitor = fb.Monitor(at_looks)
    assert monitor.update(np.full(99, -1.0)).verdict == "continue"
    assert monitor.update(0).stopped_at == 100


def test_data_that_pass_the_horizon_get_a_verdict(watched):
    status = fb.Monitor(watched).update(-0.1, t=6000)
    assert (status.verdict, status.stopped_at) == ("accept H0", 6000)


def test_a_start_in_the_stopping_region_has_its_verdict_at_once():
    status = fb.Monitor(fb.solve(fb.SequentialTest(fb.Normal(-5, 1), 0.1))).status
    assert (status.verdict, status.stopped_at) == ("accept H0", 0)


def test_a_rule_has_verdicts_and_no_posterior():
    status = fb.Monitor(fb.Rule(-2, 2)).update([1, 0.5, 0.5, 1], t=2)
    assert (status.verdict, status.stopped_at, status.posterior) == ("accept H1", 1.5, None)


@pytest.mark.parametrize(
    ("increments", "t", "cause"),
    [
        ([0, np.nan], None, "nan"),
        ([0, 0], [4, 3], "out of order"),
        (0, 2, "out of order"),
        (np.random.default_rng(2).normal(0, 4, 90), None, "noise"),
        ([0, 0], [3, 4, 5], "one time for each"),
    ],
)
def test_refused_data_leave_the_monitor_as_it_was(at_looks, increments, t, cause):
    monitor = fb.Monitor(at_looks)
    monitor.update([0.5, -1])
    with pytest.raises(ValueError, match=cause):
        monitor.update(increments, t)
    assert monitor.update(0.25) == fb.Monitor(at_looks).update([0.5, -1, 0.25])


def test_a_large_drift_or_a_somewhat_larger_noise_is_no_fault(watched):
    assert fb.Monitor(watched).update(np.random.default_rng(3).normal(50, 1.9, 10_000)).verdict == "accept H1"
