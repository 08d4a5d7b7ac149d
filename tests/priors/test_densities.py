import numpy as np
import pytest
from scipy import stats

import freeboundary as fb
from freeboundary.problems.filtering import posterior_at, signal_at
from tests.priors.quadrature import assert_both_filters_are, assert_filter_is, discretise

HISTOGRAM = np.array([1, 3, 0, 2, 5.0]), np.linspace(-2, 3, 6) + 0.3
NEW_NORMAL = stats.Normal(mu=0.3, sigma=2)
LAWS = {
    "uniform": (stats.uniform(-1, 3), (-1, 2)),
    "skewed": (stats.skewnorm(3, -0.6, 1), ()),
    "student": (stats.t(df=3, loc=0.3), ()),
    "triangular": (stats.triang(0.3, -1, 3), (-1, -0.1, 2)),
    "vanishing at the ends": (stats.beta(2.5, 1.5, -1, 3), (-1, 2)),
    "infinite at the threshold": (stats.dgamma(0.5), ()),
    "cusp": (stats.gennorm(0.7, 0.4), (0.4,)),
    "lognormal": (stats.lognorm(0.5, -1), (-1,)),
    "histogram": (stats.rv_histogram(HISTOGRAM, density=True), HISTOGRAM[1]),
    "truncated": (stats.truncate(NEW_NORMAL, -1, 5), (-1, 5)),
    "truncated about a whole number": (stats.truncate(stats.Normal(), -1, 1), (-1, 1)),
    "shifted": (2 * stats.make_distribution(stats.logistic)() + 1, ()),
    "unannounced kink": (stats.make_distribution(stats.triang)(c=0.3) - 0.5, (-0.5, -0.2, 0.5)),
    "scipy's mixture": (stats.Mixture([NEW_NORMAL, stats.Uniform(a=0.5, b=1)]), (0.5, 1)),
    "far side of mass exp(-200)": (stats.logistic(2, 0.01), (2,)),
}


def standard(prior):
    return fb.SequentialTest(prior, 1, loss="linear").standard


@pytest.mark.parametrize("name", LAWS)
def test_a_scipy_law_matches_quadrature(name):
    law, corners = LAWS[name]
    assert_both_filters_are(standard(law), *discretise(law.logpdf, corners))


@pytest.mark.parametrize("mean", [0, 0.7, -20])
def test_the_normal_closed_form_matches_quadrature(mean):
    rule = discretise(stats.norm(mean, 1.3).logpdf, (mean,))
    assert_both_filters_are(standard(fb.Normal(mean, 1.3)), *rule, times=(0, 1, 1e12))


def test_a_mixture_with_a_gap_matches_quadrature():
    left, right = stats.uniform(-2, 1.5), stats.uniform(0.25, 0.75)
    rule = discretise(lambda b: np.log(0.25 * left.pdf(b) + 0.75 * right.pdf(b)), (-2, -0.5, 0.25, 1))
    assert_both_filters_are(standard(fb.Mixture([left, right], [1, 3])), *rule, times=(0, 1, 100))


def test_cauchy_matches_quadrature():
    law = stats.cauchy(0.2, 0.7)
    assert_filter_is(
        fb.SequentialTest(law, 1).standard.belief, *discretise(law.logpdf), times=(1e-5, 1, 1e14)
    )


def test_a_tail_goes_on_where_scipy_underflows():
    rule = discretise(lambda b: -2 * np.abs(b))
    assert_both_filters_are(standard(stats.laplace(0, 0.5)), *rule, times=(1e-5, 1))


@pytest.mark.parametrize(
    ("law", "threshold"),
    [
        (stats.arcsine(), 0.3),
        (stats.beta(0.1, 0.1), 0.4),
        (stats.gamma(0.001), 0.001),
        (stats.weibull_min(0.1), 1),
        (stats.t(0.5), 3),
        (stats.levy(), 1),
        (stats.beta(5000, 95000), 0.051),
        (stats.jf_skew_t(8, 4), 1),
    ],
)
def test_singular_and_heavy_laws_start_from_their_own_probability(law, threshold):
    test = fb.SequentialTest(law, 1, threshold=threshold)
    assert test.posterior(0, 0) == pytest.approx(law.sf(threshold), abs=1e-10)


def test_a_narrow_peak_inside_a_density_is_found():
    counts, edges = np.array([1, 1e4, 1]), np.array([0, 0.3, 0.30001, 1])
    known = stats.rv_histogram((counts, edges), density=True)

    class Peaked(stats.rv_continuous):
        _pdf, _cdf, _ppf = (staticmethod(method) for method in (known.pdf, known.cdf, known.ppf))

    test = fb.SequentialTest(Peaked(a=0, b=1), 1, threshold=0.5)
    assert test.posterior(0, 0) == pytest.approx(known.sf(0.5), abs=1e-7)


@pytest.mark.parametrize("law", [stats.cauchy(0.3), stats.uniform(-1, 3), stats.binom(5, 0.5, loc=-2.4)])
def test_the_log_odds_invert_from_the_earliest_to_late_times(law):
    belief = fb.SequentialTest(law, 1).standard.belief
    t, log_odds = np.geomspace(1e-12, 1e4, 9)[:, None], np.linspace(-60, 60, 7)
    found = posterior_at(belief, t, signal_at(belief, t, log_odds)).log_odds
    assert np.abs(found - log_odds).max() < 1e-10


@pytest.mark.parametrize(
    "law", [stats.cauchy(), stats.skewnorm(3), stats.poisson(3, loc=-2.5), fb.Normal(0, 1)]
)
def test_the_filter_is_finite_at_any_time_and_signal(law):
    t, x = np.array([0, 1e-9, 1, 1e9, 1e25])[:, None], np.sinh(np.linspace(-60, 60, 41))
    assert np.isfinite(posterior_at(fb.SequentialTest(law, 1).standard.belief, t, x)).all()
