"""How the errors fall as a grid is refined."""

import copy
import dataclasses
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.methods.protocol import SIZES, Method
from freeboundary.plots.errors import draw_errors
from freeboundary.solutions.base import Solution
from freeboundary.solve import choose_method, kind_of, solve
from freeboundary.studies.references import Answer, closed_form, extrapolate
from freeboundary.tables import Table, Tabulated

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REFINED = {"both": SIZES, "space": ("n_space",), "time": ("n_time",)}
REFERENCES = (None, "closed_form", "other_method", "extrapolation")


@dataclass(frozen=True, eq=False, repr=False)
class ConvergenceStudy(Tabulated):
    grids: tuple[int, ...]
    solutions: tuple[Solution[Any, Any], ...]
    seconds: Floats
    errors: dict[str, Floats]
    """Under "value" and "boundary", one for each grid, in the units of `tol`."""
    reference: str
    """What the errors are measured against."""
    limit: float
    """The value, extrapolated to an infinitely fine grid."""

    @property
    def values(self) -> Floats:
        return np.array([solution.headline()[1] for solution in self.solutions])

    @property
    def orders(self) -> dict[str, Floats]:
        """Observed orders between successive grids; negative where the error grew."""
        refinement = np.diff(np.log(self.grids))
        return {
            name: np.diff(-np.log(np.maximum(errors, np.finfo(float).eps))) / refinement
            for name, errors in self.errors.items()
        }

    def table(self) -> Table:
        headline, _ = self.solutions[0].headline()
        columns: dict[str, Any] = {"n": self.grids, headline: self.values}
        formats = {headline: "#.10g"}
        for name, orders in self.orders.items():
            columns |= {f"{name}_error": self.errors[name], f"{name}_order": np.append(np.nan, orders)}
            formats |= {f"{name}_error": ".2e", f"{name}_order": ".2f"}
        columns |= {"sweeps": [solution.work.sweeps for solution in self.solutions], "seconds": self.seconds}
        title = f"Errors against {self.reference}; extrapolated limit {self.limit:.10g}"
        return Table(columns, title, digits=3, formats=formats)

    def plot(self, ax: "Axes | None" = None, label: str = "") -> "Axes":
        """Errors against n. Give each study a `label` to draw several on one `ax`."""
        sizes = np.array(self.grids, float)
        curves = {f"{label} {name}".strip(): (sizes, errors) for name, errors in self.errors.items()}
        ax = draw_errors(ax, "grid size n", curves, slopes=(-1, -2))
        ax.set_xticks(self.grids, map(str, self.grids))
        ax.set_xticks([], minor=True)
        return ax


def convergence(
    problem: object,
    grids: Iterable[int] = (100, 200, 400, 800),
    method: Method[Any] | None = None,
    *,
    refine: str = "both",
    reference: str | float | Solution[Any, Any] | None = None,
) -> ConvergenceStudy:
    """Solve `problem` on each grid and measure the errors of its value and boundaries.

    `refine` is "both", "space" or "time"; a size that is not refined stays at the method's own, or else
    at the largest grid. `reference` is "closed_form", "other_method", "extrapolation", a solution or the
    exact value. By default it is the first of those three that exists; when one size is held fixed it is
    extrapolation, which leaves out that size's error.
    """
    checks.one_of("refine", refine, REFINED)
    sizes = _increasing(grids)
    method = choose_method(kind_of(problem), method)
    fields = [size for size in SIZES if hasattr(method, size)]
    refined = [size for size in fields if size in REFINED[refine]]
    if not refined:
        advice = "use refine='both'" if fields else "fb.work_precision measures its errors for each tol"
        raise ValueError(f"{type(method).__name__} has no such grid to refine; {advice}")
    held = {size: getattr(method, size) or sizes[-1] for size in fields}

    def solve_on(n: int) -> Any:
        return solve(problem, _resized(method, held | dict.fromkeys(refined, n)))

    if reference is None and refined != fields:
        reference = "extrapolation"
    truth = _independent_answer(problem, method, reference)
    solutions, clock = [], [time.perf_counter()]
    for n in sizes:
        solutions.append(solve_on(n))
        clock.append(time.perf_counter())
    answers = [Answer.of(solution) for solution in solutions]
    if truth is None or len(sizes) < 3:  # One grid more, so that the finest is not judged by itself.
        limit = extrapolate([*sizes, 2 * sizes[-1]], [*answers, Answer.of(solve_on(2 * sizes[-1]))])
    else:
        limit = extrapolate(sizes, answers)
    if truth is None and not isinstance(reference, str | None):
        source = f"the given value and, for the boundaries, {limit.source}"
        truth = Answer(source, checks.number("reference", reference), limit.boundaries)
    truth = truth or limit
    value, boundary = np.transpose([truth.distance(answer) for answer in answers])
    errors = {"value": value, "boundary": boundary}
    return ConvergenceStudy(sizes, tuple(solutions), np.diff(clock), errors, truth.source, limit.value)


def _resized(method: Method[Any], sizes: dict[str, int]) -> Method[Any]:
    if dataclasses.is_dataclass(method) and not isinstance(method, type):
        return dataclasses.replace(method, **sizes)
    resized = copy.copy(method)
    for name, size in sizes.items():
        setattr(resized, name, size)
    return resized


def _increasing(grids: Iterable[int]) -> tuple[int, ...]:
    sizes = tuple(checks.whole("grids", n, least=1) for n in (grids if np.iterable(grids) else [grids]))
    if len(sizes) < 2 or np.any(np.diff(sizes) <= 0):
        raise ValueError(f"grids must be two or more increasing sizes, like [100, 200, 400], not {grids!r}")
    return sizes


def _independent_answer(problem: object, method: Method[Any], reference: object) -> Answer | None:
    """The reference, unless it has to come from the study's own grids."""
    if isinstance(reference, Solution):
        return Answer.of(reference)
    if not isinstance(reference, str | None):
        return None
    checks.one_of("reference", reference, REFERENCES)
    if reference in (None, "closed_form") and (exact := closed_form(problem)):
        return exact
    others = [other for other in kind_of(problem).built_in_methods() if not isinstance(method, type(other))]
    best = min(others, key=lambda other: other.tightest_tol, default=None)
    if best and (reference == "other_method" or (not reference and best.tightest_tol <= method.tightest_tol)):
        return Answer.of(solve(problem, best, best.tightest_tol))
    if reference in (None, "extrapolation"):
        return None
    raise ValueError(f"reference={reference!r} does not exist for this problem; use 'extrapolation'")
