import pytest

import freeboundary as fb
from tests.references import standard_test


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cost", 1e-300),
        ("cost", 1e300),
        ("horizon", 1e-100),
        ("horizon", 1e300),
        ("false_positive_loss", 1e-30),
    ],
)
def test_absurd_scales_are_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"{name}.* must lie between"):
        fb.solve(standard_test(**{name: value}))


def test_a_risk_lost_to_rounding_is_refused_with_a_method_that_works():
    test = fb.SequentialTest(fb.Discrete([-1, 1]), 1e-16)
    with pytest.raises(ValueError, match="IntegralEquation"):
        fb.solve(test)
    assert 1e-15 < fb.solve(test, fb.IntegralEquation()).risk < 1e-14


@pytest.mark.parametrize("changes", [{"cost": 1e-12}, {"cost": 1e8}, {"horizon": 1e-12}, {"horizon": 1e17}])
def test_scales_past_the_audited_range_are_still_right(changes):
    assert fb.cross_validate(standard_test(**changes)).agree
