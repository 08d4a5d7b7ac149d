"""Increments that are far from normal: each law's noise, and a way to draw from it."""

import math

HONEST = {
    "rare conversions": (math.sqrt(0.001 * 0.999), lambda rng, size: rng.random(size) < 0.001),
    "lognormal revenue": (
        math.sqrt(math.expm1(2.25) * math.exp(2.25)),
        lambda rng, size: rng.lognormal(0, 1.5, size),
    ),
    "t(3)": (math.sqrt(3), lambda rng, size: rng.standard_t(3, size)),
}
