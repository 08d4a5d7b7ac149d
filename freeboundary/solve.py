"""Where a problem, a method and a tolerance meet."""

from typing import TYPE_CHECKING, Any, NamedTuple, overload

from freeboundary import checks
from freeboundary.methods.finite_difference.method import CrankNicolson
from freeboundary.methods.integral.method import IntegralEquation
from freeboundary.problems.poisson import PoissonTest
from freeboundary.problems.sequential import SequentialTest
from freeboundary.problems.stopping import StoppingProblem
from freeboundary.solutions.base import Solution
from freeboundary.solutions.describe import describe
from freeboundary.solutions.sequential import SequentialSolution
from freeboundary.solutions.stopping import StoppingSolution

if TYPE_CHECKING:
    from freeboundary.solutions.poisson import PoissonSolution

DEFAULT_TOL = 1e-4
SIZES = ("n_space", "n_time")


class Kind(NamedTuple):
    """How one kind of problem is solved."""

    name: str
    solution: type[Solution[Any, Any]]
    methods: tuple[type[Any], ...]
    """The default comes first."""

    @property
    def most_accurate(self) -> type[Any]:
        return min(self.methods, key=lambda method: method.tightest_tol)


def kind_of(problem: object) -> Kind:
    match problem:
        case SequentialTest(looks=None):
            return Kind("a test watched continuously", SequentialSolution, (CrankNicolson, IntegralEquation))
        case StoppingProblem():
            return Kind("a stopping problem", StoppingSolution, (CrankNicolson,))
        # The recursions are imported on first use, which keeps start-up short.
        case SequentialTest():
            from freeboundary.methods.looks import Recursion

            return Kind("a test with looks", SequentialSolution, (Recursion,))
        case PoissonTest():
            from freeboundary.methods.counts.method import CountRecursion
            from freeboundary.solutions.poisson import PoissonSolution

            return Kind("a Poisson test", PoissonSolution, (CountRecursion,))
    raise TypeError(f"problem must be a SequentialTest, PoissonTest or StoppingProblem, not {problem!r:.60}")


@overload
def solve(problem: SequentialTest, method: Any = None, tol: float | None = None) -> SequentialSolution: ...
@overload
def solve(problem: StoppingProblem, method: Any = None, tol: float | None = None) -> StoppingSolution: ...
@overload
def solve(problem: PoissonTest, method: Any = None, tol: float | None = None) -> "PoissonSolution": ...
@overload
def solve(problem: object, method: Any = None, tol: float | None = None) -> Any: ...
def solve(problem: object, method: Any = None, tol: float | None = None) -> Any:
    """Solve a problem to the accuracy `tol` (by default 1e-4), or on the grid that `method` names.

    The solution's true error is at most `tol`, and its `error` holds the estimate. A tolerance that is
    missed raises ConvergenceError.
    """
    kind = kind_of(problem)
    method = choose_method(kind, method)
    if all(getattr(method, size, None) is None for size in SIZES):
        tol = reachable(kind, method, DEFAULT_TOL if tol is None else tol)
    elif tol is not None:
        raise ValueError(
            f"give either tol or a grid, not both: leave out tol, or the sizes in {describe(method)}"
        )
    return kind.solution.compute(problem, method, tol)


def choose_method(kind: Kind, method: Any) -> Any:
    if method is None:
        return kind.methods[0]()
    if not isinstance(method, kind.methods):
        choices = " or ".join(f"fb.{fitting.__name__}()" for fitting in kind.methods)
        given = f"the class {method.__name__}" if isinstance(method, type) else describe(method)
        raise TypeError(f"method must be {choices} for {kind.name}, or left out, not {given:.80}")
    return method


def reachable(kind: Kind, method: Any, tol: float) -> float:
    tol = checks.positive("tol", tol)
    if tol >= 1:
        raise ValueError(f"tol is a relative error, so it must be below 1, not {tol:g}; try {DEFAULT_TOL:g}")
    if tol < method.tightest_tol * (1 - 1e-6):  # 0.1**6 and float32(1e-6) both mean 1e-6.
        advice = f"use tol={method.tightest_tol:g}"
        best = kind.most_accurate
        if best.tightest_tol < method.tightest_tol:
            advice += f", or the method {best.__name__}, which reaches {best.tightest_tol:g}"
        raise ValueError(f"tol={tol:g} is tighter than {type(method).__name__} can reach; {advice}")
    return tol
