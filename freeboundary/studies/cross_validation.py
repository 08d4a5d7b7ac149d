"""One test, solved by two methods that share no discretisation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from freeboundary.methods.integral.method import IntegralEquation
from freeboundary.methods.results import ErrorEstimate
from freeboundary.plots.boundaries import draw_comparison
from freeboundary.problems.sequential import SequentialTest
from freeboundary.solutions.sequential import SequentialSolution
from freeboundary.solutions.times import covered_times, plot_times
from freeboundary.solve import DEFAULT_TOL, solve
from freeboundary.studies.references import Answer
from freeboundary.tables import Summarised, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Summarised):
    finite_difference: SequentialSolution
    integral: SequentialSolution
    risk_gap: float
    """The relative distance between the two risks."""
    boundary_gap: float
    """The largest distance between the boundaries in log-odds, over the times that `tol` covers."""

    @property
    def allowed(self) -> ErrorEstimate:
        """The gaps that the two solutions' promises leave room for."""
        promises = [
            np.minimum(3 * np.array(solution.error), solution.tol or np.inf)
            for solution in (self.finite_difference, self.integral)
        ]
        return ErrorEstimate(*(np.sum(promises, axis=0) + ROUNDING).tolist())

    @property
    def agree(self) -> bool:
        return self.risk_gap <= self.allowed.value and self.boundary_gap <= self.allowed.boundary

    def summary(self) -> dict[str, str]:
        return {
            "finite differences": f"risk {self.finite_difference.risk:.10g}",
            "integral equations": f"risk {self.integral.risk:.10g}",
            "risk gap": f"{self.risk_gap:.1e} of {self.allowed.value:.1e} allowed",
            "boundary gap": f"{self.boundary_gap:.1e} of {self.allowed.boundary:.1e} allowed",
            "verdict": "the methods agree" if self.agree else "the methods DISAGREE",
        }

    def table(self) -> Table:
        """Both methods' boundaries in log-odds."""
        t = self.integral.table()["t"]
        columns = {"t": t}
        for name, solution in (("finite_difference", self.finite_difference), ("integral", self.integral)):
            columns[f"lower_{name}"], columns[f"upper_{name}"] = solution.boundaries(t, "log_odds")
        return Table(columns, "Boundaries in log-odds", digits=8)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Both methods' boundaries in log-odds, with their difference in an inset."""
        t = plot_times(self.integral.problem)
        first = np.array(self.finite_difference.boundaries(t, "log_odds"))
        second = np.array(self.integral.boundaries(t, "log_odds"))
        covered = covered_times(self.integral.problem)
        return draw_comparison(ax, t, first, second, (t >= covered[0]) & (t <= covered[-1]))


def cross_validate(test: SequentialTest, tol: float = DEFAULT_TOL) -> CrossValidation:
    """Solve `test` by finite differences to `tol` and by integral equations to a tenth of that."""
    if not isinstance(test, SequentialTest) or test.looks is not None:
        raise TypeError("cross-validation needs a SequentialTest without looks, which two methods can solve")
    finite_difference = solve(test, tol=tol)
    integral = solve(test, IntegralEquation(), (finite_difference.tol or DEFAULT_TOL) / 10)
    return CrossValidation(
        finite_difference, integral, *Answer.of(integral).distance(Answer.of(finite_difference))
    )
