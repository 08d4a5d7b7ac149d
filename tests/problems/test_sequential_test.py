import numpy as np
import pytest
from scipy import stats
from scipy.special import logit

import freeboundary as fb
from freeboundary.problems.scales import decision_state

NORMAL = fb.Normal(0, 1)


@pytest.mark.parametrize("mean", [1.0, 500.0])
def test_the_posterior_is_the_conjugate_one_in_the_users_units(mean):
    test = fb.SequentialTest(fb.Normal(mean, 2), 1, threshold=0.5, noise=3)
    t, pi = np.array([[0], [4]]), np.array([0.1, 0.5, 0.8])
    precision, x = 1 / 4 + t / 9, test.signal(t, pi)
    centre = (mean / 4 + x / 9) / precision
    np.testing.assert_allclose(stats.norm.sf(0.5, centre, precision**-0.5), [pi, pi], rtol=1e-11)
    np.testing.assert_allclose(test.posterior(t, x), [pi, pi], rtol=1e-11)
    np.testing.assert_allclose(test.posterior_mean(t, x), centre, rtol=1e-11)
    np.testing.assert_allclose(
        test.volatility(t, pi), stats.norm.pdf(stats.norm.ppf(pi)) / 3 / precision**0.5
    )


def test_certainty_has_no_volatility_and_an_infinite_signal():
    test = fb.SequentialTest(fb.Discrete([-1, 2]), 1)
    assert test.volatility(1, [0, 0.5, 1]).tolist() == [0, 0.75, 0]
    assert test.signal(1, [0, 1]).tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize(
    ("prior", "options", "verdict"),
    [
        (stats.expon(), {}, "H1"),
        (stats.uniform(0.1, 0.2), {"threshold": 0.3}, "H0"),
        (fb.Discrete([-1, 1], [1, 0]), {}, "H0"),
        (fb.Discrete([0, 1]), {"at_threshold": "H0"}, None),
        (fb.Discrete([0, 1]), {"at_threshold": "H0", "loss": "linear"}, "H1"),
        (fb.Discrete([0]), {"at_threshold": "H0", "loss": "linear"}, "H0"),
        (fb.Normal(1, 1e-9), {}, None),
    ],
)
def test_one_sided_names_the_verdict_that_cannot_lose(prior, options, verdict):
    assert fb.SequentialTest(prior, 1, **options).one_sided == verdict


def test_a_narrow_region_keeps_its_width_on_every_scale():
    test, t, offsets = (
        fb.SequentialTest(NORMAL, 1, loss="linear"),
        np.array([1e9]),
        np.array([[-1e-15], [1e-15]]),
    )
    np.testing.assert_allclose(test.on_scale(t, offsets, "log_odds"), offsets * 2 / np.pi, rtol=1e-12)
    np.testing.assert_allclose(
        test.on_scale(t, offsets, "x"), offsets * ((1 + t) / (2 * np.pi)) ** 0.5, rtol=1e-12
    )


def test_the_linear_loss_reweights_two_points_by_their_distances():
    test = fb.SequentialTest(fb.Discrete([-1, 3]), 1, noise=2, loss="linear")
    t, log_odds = np.array([0, 1e15]), logit(np.array([0.25, 0.25]))
    decision, weight = decision_state(test.standard, t, log_odds)
    np.testing.assert_allclose(decision, 0, atol=1e-14)
    np.testing.assert_allclose(weight * test.standard.false_positive_loss, 1.5)
    np.testing.assert_allclose(test.on_scale(t, decision, "pi"), 0.25)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"cost": 0}, "cost"),
        ({"noise": -1}, "noise"),
        ({"horizon": np.nan}, "horizon"),
        ({"false_negative_loss": 0}, "false_negative_loss"),
        ({"loss": "square"}, "loss"),
        ({"at_threshold": "h1"}, "at_threshold"),
        ({"looks": [2, 1]}, "looks"),
        ({"looks": [1, 2], "horizon": 3}, "horizon"),
    ],
)
def test_a_bad_argument_is_named(options, name):
    with pytest.raises(ValueError, match=name):
        fb.SequentialTest(NORMAL, **{"cost": 1} | options)
