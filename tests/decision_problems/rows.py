"""The problems of data/decision.json, and any test written as a decision."""

import numpy as np
from scipy import stats

import freeboundary as fb

DECISION = {
    "sign-test": fb.gallery.rising_cost(cost=0.05, rise=0, horizon=1),
    "rising-cost": fb.gallery.rising_cost(),
    "discounted": fb.gallery.adoption(fb.Normal(0.1, 1), horizon=6),
    "anscombe-uniform": fb.gallery.anscombe(stats.uniform(-1, 3)),
    "three-verdicts": fb.gallery.three_verdicts(),
}


def as_decision(test):
    def weight(b):
        return np.abs(b - test.threshold) if test.loss == "linear" else 1

    payoffs = {
        "accept H0": lambda t, b: -test.false_negative_loss * weight(b) * (b >= test.threshold),
        "accept H1": lambda t, b: -test.false_positive_loss * weight(b) * (b < test.threshold),
    }
    return fb.SequentialDecision(
        test.prior, payoffs, test.cost, test.horizon, noise=test.noise, looks=test.looks
    )
