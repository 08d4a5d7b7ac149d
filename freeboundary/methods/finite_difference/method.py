"""The finite-difference method as users name it."""

from dataclasses import dataclass, field
from typing import ClassVar

from freeboundary import checks
from freeboundary.methods.finite_difference.plan import HAND_TOL, Plan
from freeboundary.methods.finite_difference.psor import PSOR
from freeboundary.methods.finite_difference.sequential import solver as sequential
from freeboundary.methods.finite_difference.stopping import solver as stopping
from freeboundary.methods.results import SequentialResult, StoppingResult
from freeboundary.problems.standard import StandardTest
from freeboundary.problems.stopping import StoppingProblem

MOST_NODES = 1_000_000
MOST_NODE_STEPS = 2_000_000_000


@dataclass(frozen=True)
class CrankNicolson:
    """Crank-Nicolson in time, with each step's complementarity problem solved by `lcp`.

    Give `n_space` cells and `n_time` steps to solve on that grid (one alone sets both), or neither to
    refine until `tol` is met. Steps shrink towards the horizon by the power `grading`; 1 makes them equal.
    """

    n_space: int | None = None
    n_time: int | None = None
    grading: float = 3
    lcp: PSOR = field(default_factory=PSOR)

    solves: ClassVar = ("test", "stopping")
    tightest_tol: ClassVar[float] = 1e-8

    def __post_init__(self) -> None:
        for name, least in (("n_space", 8), ("n_time", 2)):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checks.whole(name, getattr(self, name), least=least))
        if not 1 <= checks.number("grading", self.grading) <= 6:
            raise ValueError(f"grading must lie between 1 (equal steps) and 6, not {self.grading:g}")
        if not isinstance(self.lcp, PSOR):
            raise TypeError(f"lcp must be a PSOR(...), not {self.lcp!r}")
        if grid := self._grid:
            _refuse_huge(*grid)

    @property
    def _grid(self) -> tuple[int, int] | None:
        either = self.n_space or self.n_time
        return (max(self.n_space or either, 8), self.n_time or either) if either else None

    def run(
        self, problem: StandardTest | StoppingProblem, tol: float | None
    ) -> SequentialResult | StoppingResult:
        plan = Plan(self._grid, tol or HAND_TOL, float(self.grading), self.lcp)
        if isinstance(problem, StoppingProblem):
            return stopping.solve(problem, plan)
        return sequential.solve(problem, plan)


def _refuse_huge(n_space: int, n_time: int) -> None:
    if max(n_space, n_time) > MOST_NODES or n_space * n_time > MOST_NODE_STEPS:
        shrink = min(1.0, (MOST_NODE_STEPS / (min(n_space, MOST_NODES) * min(n_time, MOST_NODES))) ** 0.5)
        space, time = (int(min(size, MOST_NODES) * shrink) for size in (n_space, n_time))
        raise ValueError(
            f"a grid of n_space={n_space} by n_time={n_time} is too large; the nearest that works is "
            f"n_space={space}, n_time={time}"
        )
