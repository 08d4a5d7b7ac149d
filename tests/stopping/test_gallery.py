from dataclasses import replace

import numpy as np
import pytest

import freeboundary as fb
from tests.references import STANDARD_RISK, load
from tests.stopping import known
from tests.stopping.known import INF

put, call = fb.gallery.american_put, fb.gallery.american_call


@pytest.mark.parametrize(("make", "side"), [(put, -1), (call, 1)])
def test_perpetual_options(make, side):
    solution = fb.solve(make(dividend=0.03, expiry=INF))
    edge, value = known.perpetual(side, 100, 0.05, 0.03, 0.25)
    near = pytest.approx(edge, abs=solution.error.boundary, rel=0)
    assert solution.stopping_set(0) == solution.stopping_set(INF) == [(0, near) if side < 0 else (near, INF)]
    assert solution.error.boundary < 1e-4 * edge
    assert solution.value([0, 7, INF], 100) == pytest.approx(value(100.0), rel=1e-4)


def test_a_call_is_a_put_with_the_rates_exchanged():
    solution = fb.solve(call(rate=0.02, dividend=0.05), tol=1e-6)
    assert solution.value(0, 100) == pytest.approx(load("american")["put-dividend"]["price"], rel=1e-6)


@pytest.mark.parametrize(("spot", "price"), [(80, 21.8948), (10, 90.1389)])
def test_a_put_with_two_boundaries(spot, price):
    solution = fb.solve(put(spot, 100, -0.005, -0.05, 0.2, 5))
    assert solution.value(0, spot) == pytest.approx(price, rel=1e-4)
    assert solution.stopping_set(0) == [pytest.approx((12.6, 68.3), abs=0.1)]


def test_a_perpetual_put_with_two_boundaries():
    solution = fb.solve(put(80, 100, -0.005, -0.05, 0.2, INF))
    assert solution.value(0, 80) == pytest.approx(31.25, rel=1e-4)
    assert solution.stopping_set(0) == [pytest.approx((20, 50), abs=0.05)]


def test_the_bridge():
    solution = fb.solve(fb.gallery.brownian_bridge())
    assert solution.value(0, 0) == pytest.approx(0.3691363807, rel=1e-4)
    assert solution.error.boundary < 1e-4
    for t in (0, 0.3, 0.6, 0.9, 0.99):
        edge = pytest.approx(known.SHEPP * np.sqrt(1 - t), abs=solution.error.boundary)
        assert solution.stopping_set(t) == [(edge, INF)]
        assert solution.value(t, -0.2) == pytest.approx(known.shepp_value(-0.2, 1 - t), rel=1e-3)


def test_quickest_detection():
    solution = fb.solve(fb.gallery.quickest_detection())
    edge, value = known.shiryaev(1, 1, 1)
    assert solution.stopping_set(0) == [(pytest.approx(edge, abs=1e-4), 1)]
    assert solution.value(0, 0) == pytest.approx(value(0), rel=1e-4)


def test_the_sequential_test_written_by_hand():
    test = fb.SequentialTest(fb.Normal(0, 1), cost=0.05, horizon=1)
    problem = fb.StoppingProblem(
        lambda t, p: np.minimum(p, 1 - p), test.volatility, running=0.05, domain=(0, 1), horizon=1, start=0.5,
        minimize=True,
    )  # fmt: skip
    solution = fb.solve(problem, tol=1e-6)
    assert solution.value(0, 0.5) == pytest.approx(STANDARD_RISK, rel=1e-6)
    assert np.array(solution.stopping_set(0)) == pytest.approx(
        np.array(fb.solve(test).stopping_set(0)), abs=1e-4
    )


@pytest.mark.parametrize("tol", [1e-4, 1e-6])
def test_a_put_on_small_prices_is_convex_right_up_to_its_boundary(tol):
    solution = fb.solve(put(7.05, 7.67, 0.133, 0.013, 0.215, 1.65), tol=tol)
    t, s = np.linspace(0, 1.65, 34)[:, None], np.linspace(*solution.solved_range, 20_001)
    assert solution.value(t, s, 2).min() >= 0
    assert np.diff(solution.value(0, s), 2).min() > -1e-8


@pytest.mark.parametrize("dividend", [0, 0.04])
def test_a_put_at_a_zero_rate_is_european(dividend):
    solution = fb.solve(put(rate=0, dividend=dividend, volatility=0.3))
    assert solution.value(0, 100) == pytest.approx(
        known.black_scholes(-1, 100, 100, 0, dividend, 0.09, 1), rel=1e-4
    )
    assert not any(solution.stopping_set(t) for t in np.linspace(0, 0.9999, 200))
    assert not solution.grid.contact[:-1].any()


@pytest.mark.parametrize("start", [100, (95, 105)])
@pytest.mark.parametrize("volatility", [0.001, 0])
def test_a_call_does_not_oscillate_when_drift_swamps_diffusion(start, volatility):
    solution = fb.solve(
        replace(call(start, dividend=0.02, expiry=0.5), volatility=lambda t, s: volatility * s)
    )
    assert solution.value(0, 100) == pytest.approx(100 * (np.exp(-0.01) - np.exp(-0.025)), rel=1e-4)
    s = np.linspace(*solution.solved_range, 2001)
    slopes = np.diff(solution.value(0, s)) / np.diff(s)
    assert slopes.min() >= -1e-9
    assert (np.maximum.accumulate(slopes) - slopes).max() < 1e-4
