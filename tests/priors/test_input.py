import pickle

import cloudpickle
import numpy as np
import pytest
from scipy import stats

import freeboundary as fb


class Unnormalised(stats.rv_continuous):
    def _pdf(self, x):
        return 2 + 0 * x


@pytest.mark.parametrize(
    ("make", "error", "name"),
    [
        (lambda: fb.Normal(0, 0), ValueError, "sd"),
        (lambda: fb.Normal(np.nan, 1), ValueError, "mean"),
        (lambda: fb.Discrete([]), ValueError, "points"),
        (lambda: fb.Discrete([[0, 1], [2, 3]]), ValueError, "points"),
        (lambda: fb.Discrete([0, 1], [1, -1]), ValueError, "weights"),
        (lambda: fb.Discrete([0, 1], [1]), ValueError, "weights"),
        (lambda: fb.Mixture([], []), ValueError, "components"),
        (lambda: fb.Mixture([1.0], [1]), TypeError, "components"),
        (lambda: fb.SequentialTest([0.1, -0.2], 1), TypeError, "fb.Discrete"),
        (lambda: fb.SequentialTest(stats.gamma, 1), TypeError, "parameters"),
        (lambda: fb.SequentialTest(stats.Normal, 1), TypeError, "parameters"),
        (lambda: fb.SequentialTest(stats.multivariate_normal([0, 0]), 1), TypeError, "univariate"),
        (lambda: fb.SequentialTest(stats.norm([0, 1]), 1), ValueError, "one law"),
        (lambda: fb.SequentialTest(stats.t(-1), 1), ValueError, "parameters"),
        (lambda: fb.SequentialTest(Unnormalised(a=0, b=1), 1), ValueError, "total mass of 2"),
        (lambda: fb.SequentialTest(stats.cauchy(), 1, loss="linear"), ValueError, "mean"),
        (lambda: fb.SequentialTest(fb.Normal(0, 1e-60), 1), ValueError, "unit of time"),
        (lambda: fb.SequentialTest(fb.Discrete([-1e-200, 1e-200]), 1), ValueError, "unit of time"),
    ],
)
def test_a_bad_prior_is_refused_by_name(make, error, name):
    with pytest.raises(error, match=name):
        make()


def test_a_prior_keeps_its_own_copy_of_the_points():
    points = np.array([-1.0, 1.0])
    prior = fb.Discrete(points)
    points[0] = 5
    assert fb.SequentialTest(prior, 1).posterior(0, 0) == 0.5


@pytest.mark.parametrize(
    "law",
    [
        stats.Normal(mu=0.3, sigma=2),
        stats.truncate(stats.Normal(mu=0.3, sigma=2), -1, 5),
        fb.Mixture([fb.Discrete([-1, 2]), stats.laplace()], [1, 1]),
    ],
)
def test_a_test_survives_cloudpickle(law):
    test = fb.SequentialTest(law, 1, loss="linear")
    copy = pickle.loads(cloudpickle.dumps(test))
    rebuilt = fb.SequentialTest(copy.prior, 1)
    assert copy.posterior(1, 0.5) == rebuilt.posterior(1, 0.5) == test.posterior(1, 0.5)


@pytest.mark.parametrize(
    ("law", "spread", "heavy"),
    [
        (stats.uniform(-1, 3), 3 / 12**0.5, False),
        (stats.skewnorm(3), stats.skewnorm(3).std(), False),
        (stats.laplace(0, 0.5), 0.5 * 2**0.5, True),
        (stats.t(2.5), 5**0.5, True),
        (stats.t(2), 2 * stats.t(2).ppf(0.75), True),
        (stats.lognorm(3, -1), stats.lognorm(3).std(), True),
        (fb.Mixture([stats.cauchy(), stats.cauchy(0, 4)], [1, 1]), 4, True),
        (fb.Mixture([fb.Normal(-1, 1), fb.Discrete([1])], [1, 1]), 1.5**0.5, False),
    ],
)
def test_the_time_scale_comes_from_the_sd_or_else_the_quartiles(law, spread, heavy):
    test = fb.SequentialTest(law, 1, noise=3)
    assert test.time_scale == pytest.approx((3 / spread) ** 2, rel=1e-8)
    assert test.standard.heavy_tails == heavy
