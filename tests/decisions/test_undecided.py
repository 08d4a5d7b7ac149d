"""Paths that are still between the boundaries at the end."""

import numpy as np
import pytest
from scipy import stats

import freeboundary as fb

LOOKS, EDGE = [1, 2, 3, 4, 5], 2.04 * 5**0.5


def test_a_gap_at_the_last_look_needs_a_verdict():
    with pytest.raises(ValueError, match='undecided="H0"'):
        fb.Rule(0, EDGE, looks=LOOKS)
    with pytest.raises(ValueError, match="undecided must be one of"):
        fb.Rule(0, EDGE, looks=LOOKS, undecided="accept H0")
    assert not fb.Rule(0.1 + 0.2 - 1e-15, 0.3, looks=[1]).leaves_gap


@pytest.mark.parametrize(("undecided", "cut"), [("H0", 2), ("H1", -1), ("nearer", 0.5)])
def test_one_look(undecided, cut):
    rule = fb.Rule(-1, 2, looks=[1], undecided=undecided)
    found, law = fb.operating_characteristics(rule, [0, 1]), stats.norm([0, 1])
    np.testing.assert_allclose(found.power, law.sf(cut))
    np.testing.assert_allclose(found.crossed_lower, law.cdf(-1))
    np.testing.assert_allclose(found.crossed_upper, law.sf(2))
    np.testing.assert_allclose(found.table()["undecided"], law.cdf(2) - law.cdf(-1))
    assert fb.simulate(rule, 20_000, 0, rng=1).power == pytest.approx(stats.norm.sf(cut), abs=0.015)
    for x in (-0.9, 1.9):
        assert fb.Monitor(rule).update(x).verdict == ("accept H1" if x > cut else "accept H0")


def test_the_level_of_a_two_sided_design():
    found = fb.operating_characteristics(fb.Rule(-EDGE, EDGE, looks=LOOKS, undecided="H0"), 0)
    assert found.crossed_lower + found.crossed_upper == pytest.approx(0.05, abs=1e-4)
    assert found.power == found.crossed_upper == pytest.approx(found.crossed_lower)


@pytest.mark.parametrize("undecided", [None, "H0", "H1"])
def test_a_rule_that_is_watched_throughout(undecided):
    rule = fb.Rule(-np.inf, 2, 1, undecided=undecided)
    found, crossing = fb.operating_characteristics(rule, 1), fb.brownian.crossing_probability(2, 1, 1)
    assert (found.crossed_lower, found.undecided) == pytest.approx((0, 1 - crossing), abs=1e-6)
    assert found.power == pytest.approx(1 if undecided == "H1" else crossing, abs=1e-6)
    assert fb.Monitor(rule).update(0, t=3).verdict == f"accept {undecided or 'H0'}"


def test_optimal_rules_leave_nothing_undecided(solution):
    found = fb.operating_characteristics(solution, 1)
    assert (found.undecided, found.crossed_upper) == (0, found.power)
    assert "undecided" not in found.table().columns
