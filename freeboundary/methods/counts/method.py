"""The method for a Poisson test."""

from dataclasses import dataclass
from typing import ClassVar

from freeboundary.methods.counts.at_looks import AtLooks
from freeboundary.methods.counts.result import CountResult
from freeboundary.methods.counts.watched import Watched
from freeboundary.numerics.refinement import refine
from freeboundary.problems.poisson import PoissonTest


@dataclass(frozen=True)
class CountRecursion:
    """Exact but for rounding, so `tol` changes nothing except when it raises.

    Parameters
    ----------
    reach_first_look : bool
        Whether to rule out a verdict before the first look.

    Examples
    --------
    >>> test = fb.PoissonTest(fb.Gamma(2, 1), cost=0.02, threshold=2, looks=[2, 4, 6])
    >>> round(fb.solve(test, fb.CountRecursion()).risk, 4)
    0.1912
    """

    reach_first_look: bool = False

    solves: ClassVar = ("poisson",)
    tightest_tol: ClassVar[float] = 1e-9

    def run(self, problem: PoissonTest, tol: float) -> CountResult:
        if self.reach_first_look and not problem.looks:
            raise ValueError("reach_first_look needs a test with looks; give it some, or leave this out")
        result = AtLooks(problem, self.reach_first_look) if problem.looks else Watched(problem)
        return refine([result], lambda only: only.estimate().value, tol, "the rounding of counts")
