"""Ctrl-C ends work that would otherwise last for many minutes."""

import queue
import signal
import threading
import traceback

import numpy as np
import pytest
from scipy import stats

import freeboundary as fb
from tests.references import standard_test

PATIENCE = 60
"""Seconds after which a thread counts as never having stopped."""


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def solve_on_a_huge_grid():
    fb.solve(standard_test(), fb.CrankNicolson(10_000, 100_000))


def loop_for_ever():
    while True:
        pass


def came_from_a_kernel(error):
    return any(frame.filename.endswith(".pyx") for frame in traceback.extract_tb(error.__traceback__))


def test_ctrl_c_stops_a_long_solve():
    threading.Timer(0.2, press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        solve_on_a_huge_grid()
    assert came_from_a_kernel(raised.value)


@pytest.mark.parametrize("work", [solve_on_a_huge_grid, loop_for_ever])
def test_ctrl_c_stops_the_threads_of_a_sweep(work):
    begun, interrupts = [], queue.Queue()
    both_at_work = threading.Barrier(2, threading.Timer(0.3, press_ctrl_c).start)

    def measure(solution):
        begun.append(solution)
        try:
            both_at_work.wait()
            work()
        except KeyboardInterrupt as interrupt:
            interrupts.put(interrupt)
            raise

    with pytest.raises(KeyboardInterrupt):
        fb.sweep(standard_test, {"cost": np.linspace(0.1, 0.2, 100)}, measure=measure, n_jobs=2)
    for _ in range(2):
        assert came_from_a_kernel(interrupts.get(timeout=PATIENCE)) == (work is solve_on_a_huge_grid)
    assert len(begun) == 2


@pytest.mark.parametrize("question", ["sides", "signal"])
def test_ctrl_c_is_raised_inside_a_long_call_of_a_filter(question):
    ask = getattr(standard_test(prior=stats.laplace()).standard.belief, question)
    t = np.linspace(0.01, 1, 5_000_000)
    threading.Timer(0.05, press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        ask(t, t)
    assert came_from_a_kernel(raised.value)
