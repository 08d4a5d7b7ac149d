"""Random designs, for calibration to find again from their error rates."""

import dataclasses
import math

import numpy as np
from scipy import stats

import freeboundary as fb


def random_test(rng):
    """A test with time and signal in arbitrary units, and a null and an alternative for it."""
    threshold, noise, effect = rng.normal(), 10 ** rng.uniform(-1, 1), 10 ** rng.uniform(-2, 2)
    centre, sd = threshold + effect * rng.uniform(-0.5, 1.2), effect * 10 ** rng.uniform(-0.7, 2)
    prior = [
        fb.Normal(centre, sd),
        fb.Normal(centre, sd),
        fb.Discrete(threshold + effect * np.array([-0.3, 0.5, 1]), 10 ** rng.uniform(-4, 0, 3)),
        fb.Mixture([fb.Normal(threshold, effect / 4), fb.Normal(centre, sd)], rng.uniform(0.1, 1, 2)),
        stats.logistic(centre, sd),
    ][rng.integers(5)]
    horizon = (noise / effect) ** 2 * 10 ** rng.uniform(0.5, 1.5)
    looks = horizon * np.append(np.sort(rng.uniform(0.05, 1, rng.integers(8))), 1)
    schedule = [{"looks": looks}, {"looks": looks}, {"horizon": horizon}, {}][rng.integers(4)]
    loss = rng.choice(["zero_one", "linear"])
    test = fb.SequentialTest(prior, 1, threshold=threshold, noise=noise, loss=loss, **schedule)
    pi = np.clip(test.posterior(horizon, (threshold + effect / 2) * horizon), 1e-11, 1 - 1e-11)
    ratio = pi / (1 - pi) * math.exp(rng.normal())
    cost = min(ratio, 1) * (effect if loss == "linear" else 1) * 10 ** rng.uniform(-3, 0.5) / horizon
    return dataclasses.replace(test, cost=cost, false_positive_loss=ratio), [threshold, threshold + effect]


def round_trip(seed):
    """How far the calibrated rule's rates are from those of a random design that waits."""
    rng = np.random.default_rng(seed)
    while True:
        test, drifts = random_test(rng)
        rates = fb.operating_characteristics(_solve(test), drifts).power
        if 1e-6 < rates[0] < rates[1] - 0.01 and rates[1] < 1 - 1e-6:
            break
    blank = dataclasses.replace(test, cost=1, false_positive_loss=1)
    found = fb.calibrate(blank, alternative=drifts[1], alpha=rates[0], power=rates[1])
    return np.abs(fb.operating_characteristics(_solve(found.solution.problem), drifts).power - rates).max()


def _solve(test):
    return fb.solve(test, None if test.looks else fb.IntegralEquation(), 1e-6)
