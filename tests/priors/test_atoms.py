import numpy as np
import pytest
from scipy import stats

import freeboundary as fb
from freeboundary.problems.filtering import posterior_at
from tests.priors.quadrature import assert_both_filters_are, summed

RNG = np.random.default_rng(0)
POINTS = {
    "two": np.array([-0.3, 0.7]),
    "draws": RNG.normal(0.2, 1, 100_000),
    "heavy draws": RNG.standard_cauchy(5000),
    "repeated": RNG.integers(-3, 3, 2000) + 0.5,
    "many scales": np.outer([-1, 1], np.geomspace(1e-9, 1e3, 300)).ravel(),
}


def standard(prior, **options):
    return fb.SequentialTest(prior, 1, loss="linear", at_threshold="H1", **options).standard


@pytest.mark.parametrize("name", POINTS)
def test_atoms_match_their_plain_sum(name):
    points = POINTS[name]
    log_weights = np.full(points.size, -np.log(points.size))
    assert_both_filters_are(standard(fb.Discrete(points)), points, log_weights, times=(0, 0.3, 1e3))


def test_an_atom_on_the_threshold_has_no_weight_under_a_linear_loss():
    points, weights = np.arange(-50.0, 50), RNG.dirichlet(np.ones(100))
    assert_both_filters_are(
        standard(fb.Discrete(points, weights)), points, np.log(weights), times=(0, 0.1, 30)
    )


@pytest.mark.parametrize(
    ("law", "threshold", "times"),
    [
        (stats.poisson(3), 2.5, (0.01, 1, 100)),
        (stats.randint(0, 100_000), 30_000.5, (0, 1e-9, 1e-6, 1)),
        (stats.geom(1e-3), 700, (1e-6, 1e-4, 1)),
    ],
)
def test_a_lattice_matches_its_plain_sum(law, threshold, times):
    k = np.arange(100_000.0)
    assert_both_filters_are(standard(law, threshold=threshold), k - threshold, law.logpmf(k), times=times)


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="this scipy has no new-style discrete laws")
def test_a_new_style_lattice_matches_its_plain_sum():
    test_a_lattice_matches_its_plain_sum(stats.Binomial(n=30, p=0.3), 9, (0, 1, 100))


def test_a_huge_lattice_is_not_enumerated():
    test = fb.SequentialTest(stats.randint(-(10**12), 3 * 10**12), 1, threshold=-0.5)
    assert test.posterior(0, 0) == pytest.approx(0.75, abs=1e-12)
    assert test.standard.nearest == (-0.5, 0.5)


def test_a_likelihood_that_cancels_the_weights_sums_every_atom():
    points = np.arange(-10.0, 3000)
    weights = np.exp(-0.2 * np.abs(points))
    x, log_weights = np.array([0.2]), np.log(weights / weights.sum())
    found = posterior_at(standard(fb.Discrete(points, weights)).belief, 0, x)
    np.testing.assert_allclose(found, summed(points, log_weights, 0, x), rtol=1e-11)


@pytest.mark.parametrize(
    ("prior", "threshold", "below", "on"),
    [
        (fb.Discrete([0, 0.1 + 0.2, 1]), 0.3, 1 / 3, 1 / 3),
        (fb.Discrete(np.arange(-0.3, 0.35, 0.1)), 0, 3 / 7, 1 / 7),
        (stats.randint(0, 4, loc=-0.7), 0.3, 1 / 4, 1 / 4),
        (stats.rv_discrete(values=([-1, 0, 2], [0.3, 0.3, 0.4])), 0, 0.3, 0.3),
        (fb.Mixture([fb.Discrete([0]), stats.cauchy()], [3, 1]), 0, 1 / 8, 3 / 4),
    ],
)
def test_an_atom_on_the_threshold_goes_where_it_is_told(prior, threshold, below, on):
    with pytest.raises(ValueError, match="at_threshold"):
        fb.SequentialTest(prior, 1, threshold=threshold)
    for verdict, pi in {"H1": 1 - below, "H0": 1 - below - on}.items():
        test = fb.SequentialTest(prior, 1, threshold=threshold, at_threshold=verdict)
        assert test.posterior(0, 0) == pytest.approx(pi, abs=1e-12)
        assert test.draw(20_000, np.random.default_rng(1))[1].mean() == pytest.approx(pi, abs=0.015)
