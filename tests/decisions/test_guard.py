"""What `Monitor` takes for honest data, and what it refuses."""

import numpy as np
import pandas as pd
import pytest

import freeboundary as fb
from tests.streams import HONEST


def monitor(noise):
    return fb.Monitor(fb.Rule(-np.inf, np.inf, noise=noise))


def test_an_early_rare_conversion_is_honest():
    solution = fb.solve(fb.SequentialTest(fb.Normal(1e-3, 3e-4), 1e-6, 1e5, threshold=1e-3, noise=0.0316))
    for visitor in range(30):
        assert fb.Monitor(solution).update(np.arange(30) == visitor).x == 1


@pytest.mark.parametrize("name", HONEST)
def test_any_law_with_the_stated_variance_is_honest(name):
    noise, draw = HONEST[name]
    for stream in draw(np.random.default_rng(1), (500, 1000)):
        monitor(noise).update(stream)


def test_uneven_batches_of_skewed_values_are_honest():
    rng, (noise, draw) = np.random.default_rng(2), HONEST["lognormal revenue"]
    for stream in draw(rng, (200, 3000)):
        t = np.flatnonzero(rng.random(3000) < 0.05) + 1
        monitor(noise).update(np.diff(stream.cumsum()[t - 1], prepend=0), t)


@pytest.mark.parametrize("seed", range(20))
def test_mistakes_are_caught_within_a_few_dozen_values(seed):
    values = np.random.default_rng(seed).normal(0.5, 1, 48)
    with pytest.raises(ValueError, match=r"not noise=0\.1"):
        monitor(0.1).update(values)
    with pytest.raises(ValueError, match="running totals"):
        monitor(1).update(values.cumsum())


@pytest.mark.parametrize("name", HONEST)
def test_running_totals_of_any_law_are_caught(name):
    noise, draw = HONEST[name]
    with pytest.raises(ValueError, match="running totals"):
        monitor(noise).update(draw(np.random.default_rng(3), 5000).cumsum())


def test_a_late_change_of_units_is_caught():
    rng, running = np.random.default_rng(4), monitor(1)
    running.update(rng.normal(size=100_000))
    with pytest.raises(ValueError, match="noise"):
        running.update(rng.normal(0, 10, 60))


def test_the_status_reports_the_observed_noise():
    values, running = np.random.default_rng(5).normal(3, 1.5, 100), monitor(2)
    assert running.update(values[0]).observed_noise is None
    assert running.update(values[1:]).observed_noise == pytest.approx(values.std(ddof=1))
    assert monitor(2).update(values, t=400).observed_noise == pytest.approx(values.std(ddof=1) / 2)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, lambda flags: pd.Series(flags, dtype="boolean")])
def test_booleans_count_as_zero_and_one(kind):
    running = monitor(0.5)
    running.update(True)
    assert running.update(kind([True, False, True])) == monitor(0.5).update([1, 1, 0, 1])


@pytest.mark.parametrize(
    "arguments",
    [
        (np.ma.array([0.1, 3], mask=[0, 1]),),
        (np.ma.array([True, True], mask=[0, 1]),),
        ([0.1, np.ma.masked],),
        (np.ma.masked,),
        ([0.1, 0.1], np.ma.array([1, 2], mask=[0, 1])),
    ],
)
def test_masked_values_are_never_used(arguments):
    running = monitor(1)
    with pytest.raises(ValueError, match="masked"):
        running.update(*arguments)
    assert running.status.t == 0
