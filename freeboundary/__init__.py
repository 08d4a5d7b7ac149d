"""Optimal stopping boundaries for Bayesian sequential tests, to a named accuracy."""

from freeboundary.decisions import brownian
from freeboundary.decisions.calibration import calibrate
from freeboundary.decisions.characteristics import operating_characteristics
from freeboundary.decisions.monitor import Monitor
from freeboundary.decisions.rule import Rule
from freeboundary.decisions.simulation import simulate
from freeboundary.methods.counts import CountRecursion
from freeboundary.methods.finite_difference.method import CrankNicolson
from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.integral.method import IntegralEquation
from freeboundary.methods.looks import Recursion
from freeboundary.methods.results import ConvergenceError
from freeboundary.priors.discrete import Discrete
from freeboundary.priors.gamma import Gamma
from freeboundary.priors.mixture import Mixture
from freeboundary.priors.normal import Normal
from freeboundary.problems import gallery
from freeboundary.problems.poisson import PoissonTest
from freeboundary.problems.sequential import SequentialTest
from freeboundary.problems.stopping import StoppingProblem
from freeboundary.solutions.poisson import PoissonSolution
from freeboundary.solutions.sequential import SequentialSolution
from freeboundary.solutions.stopping import StoppingSolution
from freeboundary.solve import solve
from freeboundary.studies.convergence import convergence
from freeboundary.studies.cross_validation import cross_validate
from freeboundary.studies.sweep import sweep
from freeboundary.studies.work_precision import work_precision
from freeboundary.tables import Table

__all__ = [
    "PSOR",
    "ConvergenceError",
    "CountRecursion",
    "CrankNicolson",
    "Discrete",
    "Gamma",
    "IntegralEquation",
    "Mixture",
    "Monitor",
    "Normal",
    "PoissonSolution",
    "PoissonTest",
    "Recursion",
    "Rule",
    "SequentialSolution",
    "SequentialTest",
    "StoppingProblem",
    "StoppingSolution",
    "Table",
    "brownian",
    "calibrate",
    "convergence",
    "cross_validate",
    "gallery",
    "operating_characteristics",
    "simulate",
    "solve",
    "sweep",
    "work_precision",
]
