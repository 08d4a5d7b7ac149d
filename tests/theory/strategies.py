"""Tests of moderate scale for hypothesis to draw."""

import math

from hypothesis import strategies as st
from scipy import stats

import freeboundary as fb

TOLS = {fb.CrankNicolson(): 1e-4, fb.IntegralEquation(): 1e-7}
methods = st.sampled_from(list(TOLS))


def powers(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


sizes = powers(-0.7, 0.4)
normals = st.builds(fb.Normal, st.floats(-1, 1), powers(-0.3, 0.4))
atoms = st.builds(
    lambda below, above, more: fb.Discrete([-below, above, *more]),
    sizes,
    sizes,
    st.lists(sizes | sizes.map(lambda size: -size), max_size=3),
)
uniforms = st.builds(lambda below, above: stats.uniform(-below, below + above), sizes, sizes)
mixtures = st.builds(lambda a, b, weight: fb.Mixture([a, b], [1, weight]), normals, atoms, sizes)
priors = normals | atoms | uniforms | mixtures


def arguments(prior=priors, horizon=None, losses=("zero_one", "linear")):
    """Keyword arguments for a SequentialTest."""
    return st.fixed_dictionaries(
        {
            "prior": prior,
            "cost": powers(-3, 0),
            "horizon": powers(-1, 1.5) | st.just(math.inf) if horizon is None else horizon,
            "false_positive_loss": powers(-1, 1),
            "loss": st.sampled_from(losses),
        }
    )


def solve(method, arguments, **changes):
    return fb.solve(fb.SequentialTest(**arguments | changes), method, TOLS[method])
