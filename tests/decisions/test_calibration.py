import numpy as np
import pytest

import freeboundary as fb


@pytest.mark.parametrize(
    "changes",
    [{"horizon": 60}, {}, {"looks": [15, 30, 45]}, {"horizon": 60, "loss": "linear"}],
    ids=["horizon", "no horizon", "looks", "linear"],
)
def test_the_rule_has_the_wanted_error_rates(changes):
    test = fb.SequentialTest(fb.Normal(1.2, 1), 1, threshold=1, noise=2, **changes)
    found = fb.calibrate(test, alternative=2, alpha=0.05, power=0.9)
    again = fb.SequentialTest(
        test.prior, found.cost, threshold=1, noise=2, false_positive_loss=found.loss_ratio, **changes
    )
    np.testing.assert_allclose(
        fb.operating_characteristics(fb.solve(again), [1, 2]).power, [0.05, 0.9], atol=1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "wishes", "reason"),
    [
        ({"horizon": 10}, {}, "needs a horizon beyond 24.73"),
        ({}, {"alpha": 0.9}, "power above alpha"),
        ({}, {"null": 1}, "above null"),
        ({"prior": fb.Discrete([1, 2])}, {}, "wholly in H1"),
        ({"looks": [200, 400]}, {}, "the nearest has"),
    ],
)
def test_it_says_why_no_rule_does(arguments, wishes, reason):
    with pytest.raises(ValueError, match=reason):
        fb.calibrate(
            fb.SequentialTest(**{"prior": fb.Normal(0, 1), "cost": 1} | arguments), alternative=0.5, **wishes
        )
