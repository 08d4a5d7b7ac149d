from dataclasses import replace

import numpy as np
import pytest

import freeboundary as fb
from tests.stopping.known import INF, black_scholes, perpetual

put, call = fb.gallery.american_put, fb.gallery.american_call
PUT_PRICE = 7.974482342


def motion(payoff, volatility=1, horizon=INF, start=0, **others):
    return fb.StoppingProblem(payoff, volatility, horizon=horizon, start=start, **others)


SOLVED = {
    "a limit that no rule attains": (call(expiry=INF), 100),
    "a level hit at last": (motion(lambda t, x: x >= 1), 1),
    "a martingale": (motion(lambda t, x: x, start=1), 1),
    "a reward that wakes late": (motion(lambda t, x: t > 100), 1),
    "time that only seems to matter": (
        replace(put(expiry=INF), volatility=lambda t, s: 0.25 * s + 0 * t),
        perpetual(-1, 100, 0.05, 0, 0.25)[1](100.0),
    ),
    "nothing moves": (motion(0, 0, running=1, discount=0.1), 10),
    "nothing to gain": (motion(0, horizon=1), 0),
    "a start on an absorbing end": (motion(2, running=1, domain=(0, 1)), 2),
    "a start on a singular entrance": (motion(0, drift=lambda t, x: 1 / x, running=1, domain=(0, 1)), 1 / 3),
    "a start that spans the bottom": (put((0, 200)), PUT_PRICE),
    "no domain given": (replace(put(), domain=(-INF, INF)), PUT_PRICE),
    "tiny units": (put(1e-8, 1e-8), 1e-10 * PUT_PRICE),
    "far from the origin": (motion(lambda t, x: abs(x - 1e6), horizon=1, start=1e6), np.sqrt(2 / np.pi)),
    "single precision": (replace(put(), payoff=lambda t, s: np.maximum(100 - s, 0).astype("f4")), PUT_PRICE),
    "a moving strike": (
        replace(put(), payoff=lambda t, s: np.maximum(100 * np.exp(-0.05 * t) - s, 0), drift=0, discount=0),
        PUT_PRICE,
    ),
    "a vast volatility": (call(volatility=3, expiry=5), black_scholes(1, 100, 100, 0.05, 0, 45, 5)),
    "far out of the money": (call(40), black_scholes(1, 40, 100, 0.05, 0, 0.0625, 1)),
    "a volatility that is singular at the horizon": (
        motion(lambda t, x: x**2, lambda t, x: (1 - t) ** -0.25, 1),
        2,
    ),
    "a seasonal income": (
        motion(0, running=lambda t, x: 2 + np.sin(50 * t), horizon=5),
        10 + (1 - np.cos(250)) / 50,
    ),
    "a deadline just before the horizon": (motion(lambda t, x: (t < 0.999) * x**2, horizon=1), 0.999),
    "a best moment": (motion(lambda t, x: 1 - abs(t - 0.37), horizon=1), 1),
    "a best place without noise": (
        motion(lambda t, x: 1 - abs(x - 1), 0, 2, drift=1, discount=0.1),
        np.exp(-0.1),
    ),
    "a payoff that outgrows the first cut": (
        motion(lambda t, x: np.exp(x**2 / 5), horizon=1),
        np.sqrt(5 / 3),
    ),
}
UNSETTLED = {
    "a square": motion(lambda t, x: x**2),
    "a positive part": motion(lambda t, x: np.maximum(x, 0)),
    "an endless income": motion(0, running=1),
    "a slowly rising reward": motion(lambda t, x: np.log1p(t)),
    "a recurrent record": motion(lambda t, x: x, drift=lambda t, x: -x),
    "growth above the discount": call(dividend=-0.01, expiry=INF),
    "a negative discount": put(rate=-0.02, expiry=INF),
    "no expectation": motion(lambda t, x: np.exp(x**2), horizon=1),
}


@pytest.mark.parametrize("name", SOLVED)
def test_solved(name):
    problem, right = SOLVED[name]
    assert fb.solve(problem).headline()[1] == pytest.approx(right, rel=1e-4, abs=0)


@pytest.mark.parametrize("name", UNSETTLED)
def test_a_value_that_does_not_settle_raises(name):
    with pytest.raises(fb.ConvergenceError, match="does not settle"):
        fb.solve(UNSETTLED[name])


def test_times_beyond_a_stand_in_horizon_are_refused():
    with pytest.raises(ValueError, match="later than the times that were solved"):
        fb.solve(motion(lambda t, x: np.exp(-t) * x)).stopping_set(1e9)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"start": -1}, ValueError, "start=-1.0 lies outside domain"),
        ({"start": (3, 2)}, ValueError, "start must be"),
        ({"start": (1, 2, 3)}, ValueError, "start must be"),
        ({"domain": (1, 1)}, ValueError, "domain must be"),
        ({"horizon": -1}, ValueError, "horizon must be zero or positive"),
        ({"volatility": -1}, ValueError, "volatility must be"),
        ({"discount": np.nan}, ValueError, "discount has the value nan"),
        ({"drift": "fast"}, TypeError, "drift must be"),
        ({"payoff": lambda t, s: None}, TypeError, r"payoff\(t, x\) must return real numbers"),
        (
            {"drift": lambda t, s: np.ones(3)},
            ValueError,
            r"drift\(t, x\) returned the shape \(3,\) for t from",
        ),
        ({"payoff": lambda t, s: np.sqrt(s - 80)}, ValueError, r"payoff\(t, x\) returned nan at t=0, x=7\d"),
        (
            {"running": lambda t, s: np.where(t > 0.5, INF, 0)},
            ValueError,
            r"running\(t, x\) returned inf at t=0\.5",
        ),
        (
            {"volatility": lambda t, s: np.where(s > 150, np.nan, s / 4)},
            ValueError,
            r"volatility.*nan at t=0, x=1[56]",
        ),
        ({"drift": lambda t, s: s * np.nan}, ValueError, r"drift\(t, x\) returned nan"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        fb.solve(replace(put(), **changes))


def test_coefficients_are_called_on_whole_arrays_within_the_problem():
    calls = []

    def volatility(t, s):
        calls.append((t.max(), s.min()))
        return 0.25 * s * np.ones_like(t)

    fb.solve(replace(put(), volatility=volatility))
    assert len(calls) < 20
    assert all(t < 1 and s > 0 for t, s in calls)


@pytest.mark.parametrize(
    "problem",
    [motion(-1, discount=0.1), motion(lambda t, x: np.exp(-t) * (1 + x**2), minimize=True)],
    ids=["discounted", "fading"],
)
def test_a_loss_that_can_be_put_off_for_ever_is_worth_nothing(problem):
    solution = fb.solve(problem)
    assert abs(solution.value(0, 0)) <= 1e-4 * solution.floor < 1e-9
    assert solution.stopping_set(0) == []
