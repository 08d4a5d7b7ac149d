"""Simulated tests."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.decisions.procedure import VERDICTS, Flags, Path, Procedure, procedure_of
from freeboundary.plots.decisions import draw_paths
from freeboundary.tables import Summarised

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TESTS = 200_000_000


class StandardErrors(NamedTuple):
    power: Floats
    expected_time: Floats
    risk: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Summarised):
    """The last axis of each array runs over the tests; the means have the shape of `drift`."""

    drifts: Floats
    times: Floats
    accepts_h1: Flags
    totals: Floats | None
    """Each test's cost of waiting plus its loss; None for a `Rule` with no test."""
    paths: list[Path]
    """The data of the first few tests."""
    _procedure: Procedure

    @property
    def power(self) -> Floats:
        return np.asarray(self.accepts_h1.mean(axis=-1))[()]

    @property
    def expected_time(self) -> Floats:
        return np.asarray(self.times.mean(axis=-1))[()]

    @property
    def risk(self) -> Floats | None:
        """The mean of `totals`, which over the prior estimates the Bayes risk."""
        return None if self.totals is None else np.asarray(self.totals.mean(axis=-1))[()]

    @property
    def standard_error(self) -> StandardErrors:
        """Of `power`, `expected_time` and `risk`."""
        risk = None if self.totals is None else _standard_error(self.totals)
        return StandardErrors(_standard_error(self.accepts_h1), _standard_error(self.times), risk)

    def summary(self) -> dict[str, str]:
        lines = {"tests": f"{self.times.shape[-1]:,}"}
        for name, errors in self.standard_error._asdict().items():
            if errors is not None:
                pairs = zip(np.ravel(getattr(self, name)), np.ravel(errors), strict=True)
                lines[name] = ", ".join(f"{mean:.5g} ± {error:.2g}" for mean, error in pairs)
        return lines

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The sample paths against the boundaries, coloured by verdict."""
        until = 1.1 * max((path.t[-1] for path in self.paths), default=0) or 1.0
        return draw_paths(self._procedure.plot(ax, until), self.paths, self._procedure.drawstyle)


def simulate(
    solution: Any,
    n: int,
    drift: ArrayLike | None = None,
    rng: Any = None,
    *,
    paths: int = 20,
    test: Any = None,
) -> Simulation:
    """Run a test's solution, or a `Rule`, n times at each true drift (or rate), or at drifts from the prior.

    `rng` is a numpy Generator or a seed. The data of the first `paths` tests are kept, to be plotted.
    The prior, cost and losses are those of `test` if one is given.
    """
    procedure = procedure_of(solution) if test is None else procedure_of(solution).under(test)
    rng = np.random.default_rng(rng)
    n = checks.whole("n", n, least=1)
    given = None if drift is None else procedure.checked_drifts(drift)
    shape = (n,) if given is None else (*given.shape, n)
    if not 0 < math.prod(shape) <= MOST_TESTS:
        raise ValueError(
            f"n times the number of drifts must lie between 1 and {MOST_TESTS:,}; simulate in parts"
        )
    if given is None:
        drifts, h1_holds = procedure.needs_prior().draw(n, rng)
    else:
        given = given.ravel()
        drifts = np.repeat(given, n)
        h1_holds = procedure.h1_holds(drifts)
    traced = min(checks.whole("paths", paths, least=0), drifts.size)
    if opening := procedure.opening:
        times, accepts_h1 = np.zeros(drifts.size), np.full(drifts.size, opening.accepts_h1)
        kept = [Path(np.zeros(1), np.zeros(1), VERDICTS[opening.accepts_h1])] * traced
    else:
        times, accepts_h1, kept = procedure.run(drifts, given, traced, rng)
    totals = None
    if (test := procedure.test) is not None:
        losses = np.where(accepts_h1, test.false_positive_loss, test.false_negative_loss)
        losses *= (accepts_h1 != h1_holds) * procedure.loss_weights(drifts)
        totals = (test.cost * times + losses).reshape(shape)
    return Simulation(
        drifts.reshape(shape), times.reshape(shape), accepts_h1.reshape(shape), totals, kept, procedure
    )


def _standard_error(sample: Floats | Flags) -> Floats:
    n = sample.shape[-1]
    return np.asarray(
        sample.std(axis=-1) / math.sqrt(n - 1) if n > 1 else np.full(sample.shape[:-1], np.inf)
    )[()]
