"""Looks that come late or early, and what the status says."""

import dataclasses

import cloudpickle
import numpy as np
import pytest
from scipy import stats

import freeboundary as fb

PLANNED = [750, 1500, 2250, 3000]
TESTS = {
    "normal": fb.SequentialTest(fb.Normal(0.01, 0.05), 1e-5, false_positive_loss=3, looks=PLANNED),
    "linear": fb.SequentialTest(
        stats.laplace(1, 0.1), 1e-6, threshold=1, noise=2, loss="linear", looks=PLANNED
    ),
    "counts": fb.PoissonTest(fb.Gamma(20, 200), 1e-5, threshold=0.1, looks=PLANNED),
}


@pytest.fixture(scope="module")
def solution():
    return fb.solve(TESTS["normal"])


@pytest.mark.parametrize("kind", TESTS)
@pytest.mark.parametrize(
    ("t", "look", "remaining"),
    [
        (800, None, PLANNED[1:]),
        (800, True, PLANNED[1:]),
        (2200, None, PLANNED[2:]),
        (2999.99, None, PLANNED[3:]),
        (400, True, PLANNED[1:]),
        (3100, None, []),
    ],
)
def test_a_look_is_judged_by_the_optimal_rule_for_its_time(kind, t, look, remaining):
    test = TESTS[kind]
    replanned = dataclasses.replace(test, horizon=np.inf, looks=[t, *remaining])
    (lower, upper), solution = fb.solve(replanned, tol=1e-7).boundaries(t, "x"), fb.solve(test)
    nudge = 1 if kind == "counts" else 1e-4
    for x in (lower - nudge, lower + nudge, upper - nudge, upper + nudge):
        status = fb.Monitor(solution).update(x, t, look)
        verdict = "accept H0" if x <= lower else "accept H1" if x >= upper else "continue"
        expected = (None, remaining[0]) if verdict == "continue" else (t, None)
        assert (status.verdict, status.stopped_at, status.next_look) == (verdict, *expected)


def test_daily_totals(solution):
    monitor, t = fb.Monitor(solution), np.cumsum([686, 782, 896, 700])
    due = [monitor.update(x, time).next_look for x, time in zip([40, -30, 0, 1], t, strict=True)]
    assert (due, monitor.status.stopped_at) == ([750, 1500, 3000, None], 3064)
    assert fb.Monitor(solution).update([40, -30, 0, 1], t) == monitor.status


def test_an_early_look_takes_the_place_of_the_next(solution):
    monitor = fb.Monitor(solution)
    assert monitor.update([], look=True).next_look == 750
    assert monitor.update([1, 1], t=500, look=True).next_look == 1500
    assert monitor.update([], look=True).next_look == 1500
    assert monitor.update(80, t=750).verdict == "continue"
    assert monitor.update([], look=True).stopped_at == 750


def test_the_last_look_held_early_is_final(solution):
    monitor = fb.Monitor(solution)
    assert monitor.update(15, t=2300).verdict == "continue"
    assert monitor.update(0, t=2310, look=True).stopped_at == 2310


def test_a_look_can_be_put_off(solution):
    monitor = fb.Monitor(solution)
    assert monitor.update(100, t=800, look=False).next_look == 750
    assert cloudpickle.loads(cloudpickle.dumps(monitor)).update(0, t=810).stopped_at == 810
    with pytest.raises(ValueError, match="look must be one of"):
        monitor.update(0, look="yes")
    with pytest.raises(ValueError, match="needs a test with looks"):
        fb.Monitor(fb.Rule(-1, 1)).update(0, look=False)


@pytest.mark.parametrize(("upper", "cut"), [(3, 3), (lambda t: 1 + t, 3.25), ([3, 9], 4.5)])
def test_a_rule_at_a_late_look(upper, cut):
    rule = fb.Rule(-np.inf, upper, looks=[1, 4])
    verdicts = [fb.Monitor(rule).update(cut + nudge, t=2.25).verdict for nudge in (-1e-9, 1e-9)]
    assert verdicts == ["continue", "accept H1"]


@pytest.mark.parametrize(
    ("prior", "posterior"),
    [
        (fb.Normal(1, 2), lambda t, x: stats.norm((1 + x) / (1 + t), 2 / (1 + t) ** 0.5)),
        (stats.norm(1, 2), lambda t, x: stats.norm((1 + x) / (1 + t), 2 / (1 + t) ** 0.5)),
        (fb.Normal(1e3, 2e-3), lambda t, x: stats.norm((1e9 + x) / (1e6 + t), 2 / (1e6 + t) ** 0.5)),
    ],
)
@pytest.mark.parametrize(("t", "x"), [(0, 0), (3, -5), (1e6, 4e7)])
def test_the_spread_of_the_posterior(prior, posterior, t, x):
    monitor = fb.Monitor(fb.solve(fb.SequentialTest(prior, 0.1, threshold=0.5, noise=2, looks=[1])))
    status, exact = monitor.update(x, t) if t else monitor.status, posterior(t, x)
    assert status.posterior_sd == pytest.approx(exact.std(), rel=1e-4)
    assert status.credible_interval == pytest.approx(exact.interval(0.95), abs=1e-5 * exact.std())


def test_the_spread_of_other_posteriors():
    def status(test, *data):
        return fb.Monitor(fb.solve(test)).update(*data)

    counts, exact = status(TESTS["counts"], 30, 100), stats.gamma(50, scale=1 / 300)
    assert (counts.posterior_sd, *counts.interval(0.5)) == pytest.approx((exact.std(), *exact.interval(0.5)))
    atoms = status(fb.SequentialTest(fb.Discrete([-1, 1, 30]), 0.1, looks=[1]), 0)
    assert (atoms.posterior_sd, *atoms.credible_interval) == pytest.approx((1, -1, 1))
    spike = fb.Mixture([fb.Discrete([0]), stats.expon()], [1, 1])
    lower, _ = status(fb.SequentialTest(spike, 0.1, at_threshold="H0", looks=[1]), 0.5).credible_interval
    assert -1e-6 < lower <= 0
    cauchy = status(fb.SequentialTest(stats.cauchy(), 0.1, looks=[1]), [])
    assert (cauchy.posterior_sd, *cauchy.interval(0.5)) == pytest.approx((np.inf, -1, 1))
    assert "credible_interval=(" in repr(cauchy)
    assert fb.Monitor(fb.Rule(-1, 1)).status.credible_interval is None
    with pytest.raises(ValueError, match="level must"):
        counts.interval(95)
