"""Seeded random tests over every kind of prior, scale and loss that the package covers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

import freeboundary as fb

Rng = np.random.Generator


def _spread(rng: Rng, low: float, high: float) -> float:
    """A number whose log is uniform."""
    return float(math.exp(rng.uniform(math.log(low), math.log(high))))


def _atoms(rng: Rng) -> fb.Discrete:
    count = rng.integers(3, 9)
    signs = np.append([-1, 1], rng.choice([-1, 1], count - 2))
    return fb.Discrete(signs * 10 ** rng.uniform(-1.5, 0.5, count), 10 ** rng.uniform(-3, 0, count))


def _mixture(rng: Rng, *parts: Any) -> fb.Mixture:
    return fb.Mixture(parts, rng.uniform(0.1, 1, len(parts)))


def _peak(rng: Rng, side: int) -> fb.Normal:
    return fb.Normal(side * rng.uniform(0.3, 2), _spread(rng, 0.01, 0.5))


def _block(rng: Rng, side: int) -> Any:
    gap, length = _spread(rng, 0.02, 1), rng.uniform(0.2, 2)
    return stats.uniform(gap if side > 0 else -gap - length, length)


# Each is a law of about unit scale, for a threshold of 0.
PRIORS: dict[str, Callable[[Rng], Any]] = {
    "normal": lambda rng: fb.Normal(rng.normal(), 1),
    "far normal": lambda rng: fb.Normal(rng.choice([-1, 1]) * rng.uniform(4, 30), 1),
    "two points": lambda rng: fb.Discrete(
        [-_spread(rng, 0.03, 1), _spread(rng, 0.03, 1)], rng.uniform(0.05, 1, 2)
    ),
    "atoms": _atoms,
    "atom on the threshold": lambda rng: fb.Discrete([-rng.uniform(0.2, 2), 0, 1], rng.uniform(0.1, 1, 3)),
    "draws": lambda rng: fb.Discrete(rng.normal(rng.normal(), 1, int(_spread(rng, 300, 100_000)))),
    "narrow peaks": lambda rng: _mixture(rng, _peak(rng, -1), _peak(rng, 1)),
    "two scales": lambda rng: _mixture(
        rng, fb.Normal(0, _spread(rng, 0.01, 0.3)), fb.Normal(rng.normal(), 1)
    ),
    "spike and slab": lambda rng: _mixture(rng, fb.Discrete([0]), fb.Normal(rng.normal(0, 0.5), 1)),
    "uniform": lambda rng: stats.uniform(-rng.uniform(0.02, 0.98), 1),
    "gap": lambda rng: _mixture(rng, _block(rng, -1), _block(rng, 1)),
    "truncated": lambda rng: stats.truncnorm(
        -rng.uniform(0.6, 2), rng.uniform(0.6, 3), rng.uniform(-0.5, 0.5)
    ),
    "infinite at an end": lambda rng: stats.beta(
        rng.uniform(0.3, 1), rng.uniform(0.3, 3), -rng.uniform(0.1, 0.9)
    ),
    "skewed": lambda rng: stats.skewnorm(rng.uniform(-5, 5), rng.normal(0, 0.3)),
    "binomial": lambda rng: stats.binom(10, rng.uniform(0.3, 0.7), -int(rng.integers(3, 8))),
    "poisson": lambda rng: stats.poisson(rng.uniform(1, 5), -int(rng.integers(1, 4))),
    "laplace": lambda rng: stats.laplace(rng.normal(0, 0.5)),
    "gamma": lambda rng: stats.gamma(rng.uniform(0.5, 4), -rng.uniform(0.3, 2)),
    "student": lambda rng: stats.t(rng.uniform(1.5, 10), rng.normal(0, 0.5)),
    "cauchy": lambda rng: stats.cauchy(rng.normal(0, 0.5)),
}


def draw_test(seed: int) -> tuple[str, fb.SequentialTest]:
    """The kind of prior, and a test. Half of the scales are ordinary, and half span the stated limits."""
    rng = np.random.default_rng(seed)
    kind = list(PRIORS)[seed % len(PRIORS)]
    prior = PRIORS[kind](rng)
    loss = "linear" if rng.random() < 0.3 and kind != "cauchy" else "zero_one"
    noise, smaller = _spread(rng, 1e-3, 1e3), _spread(rng, 1e-2, 1e2)
    losses = rng.permutation([smaller, smaller * (_spread(rng, 1, 1e4) if rng.random() < 0.6 else 1)])
    shared = {"noise": noise, "loss": loss, "at_threshold": str(rng.choice(["H0", "H1"]))}
    scale = fb.SequentialTest(prior, 1, **shared).time_scale
    cost = _spread(rng, *((1e-3, 1) if rng.random() < 0.5 else (1e-8, 1e3))) * smaller / scale
    horizon = _spread(rng, *((0.1, 100) if rng.random() < 0.5 else (1e-6, 1e9))) * scale
    return kind, fb.SequentialTest(
        prior,
        cost,
        math.inf if rng.random() < 0.35 else horizon,
        false_positive_loss=losses[0],
        false_negative_loss=losses[1],
        **shared,
    )
