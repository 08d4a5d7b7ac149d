"""Optimal stopping boundaries for Bayesian sequential tests, to a named accuracy."""

from freeboundary.priors.discrete import Discrete
from freeboundary.priors.mixture import Mixture
from freeboundary.priors.normal import Normal
from freeboundary.problems.sequential import SequentialTest
from freeboundary.solutions.sequential import SequentialSolution
from freeboundary.solve import solve
from freeboundary.tables import Table

__all__ = [
    "Discrete",
    "Mixture",
    "Normal",
    "SequentialSolution",
    "SequentialTest",
    "Table",
    "solve",
]
