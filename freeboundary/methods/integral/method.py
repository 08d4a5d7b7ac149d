"""The method that users name."""

from dataclasses import dataclass
from typing import ClassVar

from freeboundary.methods.integral.refinement import solve_to
from freeboundary.methods.integral.rule import Rule
from freeboundary.methods.results import SequentialResult
from freeboundary.problems.standard import StandardTest


@dataclass(frozen=True)
class IntegralEquation:
    """Solve the pair of integral equations that the boundaries satisfy."""

    n_time: int | None = None
    tightest_tol: ClassVar[float] = 1e-9

    def run(self, problem: StandardTest, tol: float | None) -> SequentialResult:
        solved = solve_to(problem, tol or 1e-9)
        rule = Rule(solved.curves, solved.window.handover)
        return SequentialResult(solved.risk, rule.offsets, rule.gain, lambda: solved.error, solved.work)
