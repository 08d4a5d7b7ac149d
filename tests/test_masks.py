"""No entry point uses a value that lies under a mask."""

import numpy as np
import pytest
from scipy import stats

import freeboundary as fb
from tests.references import standard_test

MASKED = np.ma.array([0.1, 0.5, 0.9], mask=[0, 1, 0])
HIDDEN = np.ma.array(0.5, mask=True)


class Variable:
    """Gives a masked array only when asked for one, as a netCDF variable does."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


def put_with(**changes):
    terms = {"payoff": lambda t, x: np.maximum(1 - x, 0), "volatility": 1, "horizon": 1, "start": 1}
    return fb.solve(fb.StoppingProblem(**terms | changes))


CALLS = {
    "points": lambda: fb.Discrete(MASKED),
    "a list of points": lambda: fb.Discrete(list(MASKED)),
    "an array-like": lambda: fb.Discrete(Variable()),
    "weights": lambda: fb.Discrete([-1, 1, 2], MASKED),
    "a list of weights": lambda: fb.Discrete([-1, 1, 2], list(MASKED)),
    "a mixture's weights": lambda: fb.Mixture([fb.Normal(0, 1)] * 3, MASKED),
    "a number": lambda: fb.Normal(HIDDEN, 1),
    "the masked constant": lambda: standard_test(cost=np.ma.masked),
    "looks": lambda: standard_test(horizon=0.9, looks=MASKED),
    "a frozen law": lambda: standard_test(prior=stats.norm(HIDDEN)),
    "a table": lambda: standard_test(prior=stats.rv_discrete(values=([-1, 1, 2], MASKED))),
    "a histogram": lambda: standard_test(prior=stats.rv_histogram((MASKED, np.arange(-1.0, 3)))),
    "nested lists": lambda: standard_test().posterior(1, [[MASKED], [MASKED]]),
    "times": lambda: fb.solve(standard_test()).boundaries(MASKED),
    "counts": lambda: fb.Gamma(1, 1).update(np.ma.array([1, 999], mask=[0, 1])),
    "data": lambda: fb.Monitor(fb.solve(standard_test())).update(MASKED),
    "a boundary's result": lambda: fb.Rule(-1, lambda t: np.ma.masked_less(1 + t, 2), 1).boundaries(0.5),
    "a payoff's result": lambda: put_with(payoff=lambda t, x: np.ma.masked_less(1 - x, 0)),
    "a right-hand side": lambda: fb.solve_lcp(np.eye(3), MASKED),
    "a matrix": lambda: fb.solve_lcp(np.ma.masked_equal(np.eye(3), 1), 1),
    "tolerances": lambda: fb.work_precision(standard_test(), tols=MASKED),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_masked_value_is_refused(call):
    with pytest.raises(ValueError, match="has masked values"):
        call()


def test_a_sweep_reports_a_masked_setting_or_measurement():
    assert list(np.isnan(fb.sweep(standard_test, {"cost": MASKED}).values)) == [False, True, False]
    (failure,) = fb.sweep(standard_test, {"cost": 0.1}, measure=lambda _: {"mine": MASKED}).failures
    assert "mine has masked values" in failure.error


def test_a_mask_that_hides_nothing_is_harmless():
    points = fb.Discrete(np.ma.masked_invalid([-1.0, 2.0])).points
    assert (type(points), list(points)) == (np.ndarray, [-1, 2])
