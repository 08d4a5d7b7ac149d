import pytest
from scipy import stats

import freeboundary as fb
from tests.references import standard_test

UNEVEN = [0.01, 0.3, 0.31, 2, 5]
RATE = {"prior": fb.Gamma(2, 1), "cost": 0.02, "threshold": 2}
TESTS = {
    "standard": lambda: standard_test(),
    "no horizon": lambda: fb.SequentialTest(
        fb.Normal(1.2, 2), 0.01, threshold=1, noise=3, false_positive_loss=2
    ),
    "cheap": lambda: fb.SequentialTest(fb.Discrete([-0.3, 0.7]), 1e-4),
    "linear": lambda: standard_test(loss="linear", horizon=5),
    "cauchy": lambda: standard_test(prior=stats.cauchy(0.1), horizon=3),
    "at once": lambda: standard_test(prior=fb.Normal(3, 1)),
    "one-sided": lambda: standard_test(prior=fb.Discrete([-1, -2])),
    "looks": lambda: fb.SequentialTest(fb.Discrete([-1, 0, 2]), 0.01, looks=UNEVEN, at_threshold="H0"),
    "linear looks": lambda: fb.SequentialTest(fb.Normal(0.2, 1), 0.01, looks=UNEVEN, loss="linear", noise=2),
    "cauchy looks": lambda: fb.SequentialTest(stats.cauchy(0.1), 0.01, looks=UNEVEN),
    "counts": lambda: fb.PoissonTest(**RATE),
    "counts to a horizon": lambda: fb.PoissonTest(**RATE, horizon=3, false_negative_loss=2),
    "counts at looks": lambda: fb.PoissonTest(**RATE, looks=UNEVEN),
}


@pytest.fixture(scope="package", params=TESTS)
def solution(request):
    """One of every kind."""
    return fb.solve(TESTS[request.param](), tol=1e-5)
