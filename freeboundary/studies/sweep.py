"""One solve for each point of a grid of parameters."""

import itertools
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from freeboundary.arrays import Floats
from freeboundary.plots.curves import draw_curves
from freeboundary.solve import solve
from freeboundary.tables import Table, Tabulated, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BATCHES_PER_WORKER = 32


class Failure(NamedTuple):
    parameters: dict[str, Any]
    error: Exception

    def __str__(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Tabulated):
    parameters: dict[str, list[Any]]
    solutions: NDArray[Any]
    """One axis for each parameter, in order. A point that failed holds its `Failure`."""

    @property
    def failures(self) -> list[Failure]:
        return [outcome for outcome in self.solutions.flat if isinstance(outcome, Failure)]

    @property
    def values(self) -> Floats:
        """The risk or value at each point, and NaN where the solve failed."""
        flat = [np.nan if isinstance(each, Failure) else each.headline()[1] for each in self.solutions.flat]
        return np.reshape(flat, self.solutions.shape)

    def at(self, **point: Any) -> Any:
        """The solution at a point, named by the value of every parameter."""
        for candidate, outcome in zip(_points(self.parameters), self.solutions.flat, strict=True):
            if candidate == point:
                return outcome
        raise ValueError(
            f"{point} is not a point of the sweep; give one value from each of {self.parameters}"
        )

    def table(self) -> Table:
        outcomes = zip(_points(self.parameters), self.solutions.flat, strict=True)
        records = [point | _cells(outcome) for point, outcome in outcomes]
        title = f"{len(records)} points, {len(self.failures)} failed"
        return Table.from_records(records, title, formats={"value_error": ".1e", "boundary_error": ".1e"})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The risk or value against the first parameter, with a curve for each setting of the others."""
        (name, settings), *others = self.parameters.items()
        labels = [
            ", ".join(f"{key} = {show(value)}" for key, value in p.items()) for p in _points(dict(others))
        ]
        curves = dict(zip(labels, self.values.reshape(len(settings), -1).T, strict=True))
        solved = (each.headline()[0] for each in self.solutions.flat if not isinstance(each, Failure))
        x = settings if all(np.isreal(setting) and np.isscalar(setting) for setting in settings) else None
        return draw_curves(ax, name, next(solved, "value"), x or list(map(str, settings)), curves, marker="o")


def sweep(
    make_problem: Callable[..., object],
    parameters: Mapping[str, Iterable[Any]],
    method: Any = None,
    tol: float | None = None,
    *,
    n_jobs: int = -1,
    progress: bool = True,
) -> Sweep:
    """Solve `make_problem(**point)` for every combination of `parameters`.

    The solves run on `n_jobs` threads, by default one for each core, or on whatever backend
    `joblib.parallel_config` names. A progress bar appears after two seconds. A point that fails is
    logged and kept as a `Failure`.
    """
    import joblib
    from tqdm import tqdm

    if not callable(make_problem):
        raise TypeError(f"make_problem must be a function of the parameters, not {make_problem!r:.60}")
    axes = _axes(parameters)
    points = _points(axes)
    batch_size = 1 + len(points) // (BATCHES_PER_WORKER * joblib.effective_n_jobs(n_jobs))
    parallel = joblib.Parallel(n_jobs, prefer="threads", batch_size=batch_size, return_as="generator")
    outcomes = parallel(joblib.delayed(_attempt)(make_problem, point, method, tol) for point in points)
    watched = tqdm(outcomes, total=len(points), delay=2, unit="solve", disable=not progress)
    solutions = np.fromiter(watched, object).reshape([len(settings) for settings in axes.values()])
    result = Sweep(axes, solutions)
    if failures := result.failures:
        message = "%d of %d points of the sweep failed, the first at %s: %s"
        logging.getLogger(__name__).warning(
            message, len(failures), len(points), failures[0].parameters, failures[0]
        )
    return result


def _axes(parameters: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    if not isinstance(parameters, Mapping) or not parameters:
        raise TypeError(
            f"parameters must map names to values, like {{'cost': [1, 2]}}, not {parameters!r:.60}"
        )
    axes = {
        name: list(settings) if np.iterable(settings) and not isinstance(settings, str) else [settings]
        for name, settings in parameters.items()
    }
    for name, settings in axes.items():
        if not settings:
            raise ValueError(f"parameters[{name!r}] is empty; give it at least one value")
    return axes


def _points(axes: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, settings, strict=True)) for settings in itertools.product(*axes.values())]


def _attempt(
    make_problem: Callable[..., object], point: dict[str, Any], method: Any, tol: float | None
) -> Any:
    try:
        return solve(make_problem(**point), method, tol)
    except Exception as error:  # Whatever one point raises, the others are kept.
        return Failure(point, error)


def _cells(outcome: Any) -> dict[str, Any]:
    if isinstance(outcome, Failure):
        return {"failure": str(outcome)}
    name, value = outcome.headline()
    if outcome.tol is None:  # The estimate for a grid given by hand would cost further solves.
        return {name: value}
    return {name: value, "value_error": outcome.error.value, "boundary_error": outcome.error.boundary}
