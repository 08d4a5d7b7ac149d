import os
import signal
import threading

import numpy as np
import pytest

import freeboundary as fb
from _freeboundary.engine.march import March
from tests.references import standard_test


@pytest.mark.parametrize("predictor", [True, False])
def test_each_step_satisfies_the_complementarity_conditions(predictor):
    """The standard test on fixed nodes, as a maximisation, against the scheme written out in numpy."""
    pi = np.linspace(0, 1, 81)
    t = 1 - np.linspace(0, 1, 31) ** 3
    dt, obstacle = -np.diff(t), -np.minimum(pi, 1 - pi)
    volatility = standard_test().volatility(t[1:, None], pi)
    # Marking every node as a corner turns off the correction between nodes, which leaves the bare step.
    march = March(0, predictor, (False, False), np.ones(pi.size, np.uint8), t.size, 1, False, False)
    march.restart(1.0, pi[None], obstacle[None])
    zero, running = np.zeros((1, 1)), np.full((1, 1), -0.05)
    assert march.advance(t[1:], dt, pi[None], volatility, zero, zero, running, obstacle[None])
    _, _, values, _, contacts = march.levels()
    values, contacts, diffusion = values[-2::-1], contacts[-2::-1], volatility**2 / 2

    before, old_rate = obstacle[1:-1], 0
    for k, (value, contact) in enumerate(zip(values, contacts[:, 1:-1], strict=True)):
        theta = min(1, 0.5 + 0.75 / (k + 0.5))
        rate = diffusion[k, 1:-1] * np.diff(value, 2) / pi[1] ** 2 - 0.05
        residual = value[1:-1] - before - dt[k] * (theta * rate + (1 - theta) * old_rate)
        excess = (value - obstacle)[1:-1]
        assert min(excess.min(), residual.min()) > -1e-11
        assert np.abs(np.where(contact, excess, residual)).max() < 1e-11
        before, old_rate = value[1:-1], np.where(contact, 0, rate)
    assert 0 < contacts[-1].mean() < 0.5


def test_ctrl_c_stops_a_long_solve_from_another_thread():
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt) as interrupt:
            fb.solve(standard_test(), fb.CrankNicolson(40_000, 40_000))
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert "allow_interrupt" in interrupt.traceback[-1].name
