import pytest

import freeboundary as fb

PRIOR = fb.Gamma(2, 4)


def test_updates_one_at_a_time_or_all_at_once():
    assert (
        PRIOR.update(3, 0.5).update(0, 2).update(1)
        == PRIOR.update([3, 0, 1], [0.5, 2, 1])
        == fb.Gamma(6, 7.5)
    )
    assert PRIOR.update([3, 0, 1]) == PRIOR.update(4, 3)


def test_the_posterior_mean_weighs_the_data():
    weight = PRIOR.data_weight(6)
    assert PRIOR.update(9, 6).mean == pytest.approx(weight * 9 / 6 + (1 - weight) * PRIOR.mean)


def test_the_predictive_law():
    assert PRIOR.predictive(2).stats() == pytest.approx((1, 1.5))


@pytest.mark.parametrize(
    ("counts", "exposure", "name"),
    [(-1, 1, "counts"), (0.5, 1, "counts"), (1, -1, "exposure"), (1, [1, 2], "exposure")],
)
def test_bad_data(counts, exposure, name):
    with pytest.raises(ValueError, match=name):
        PRIOR.update(counts, exposure)
