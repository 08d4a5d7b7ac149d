"""A rule together with the kind of data that it watches: all that scoring, simulation and monitoring need."""

import copy
from abc import ABC, abstractmethod
from functools import singledispatch
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from freeboundary.arrays import Floats
from freeboundary.decisions.law import StoppingLaw
from freeboundary.problems.poisson import PoissonTest
from freeboundary.problems.sequential import SequentialTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Flags = NDArray[np.bool_]
CONTINUE, ACCEPT_H0, ACCEPT_H1 = "continue", "accept H0", "accept H1"
VERDICTS = (ACCEPT_H0, ACCEPT_H1)


class Stop(NamedTuple):
    time: float
    accepts_h1: bool


class Path(NamedTuple):
    """One test's data, up to its verdict."""

    t: Floats
    x: Floats
    verdict: str


class Procedure(ABC):
    """Everything is in the user's units. A "drift" is the mean rise of X per unit of time, whatever X is."""

    drift_name: ClassVar[str]
    drawstyle: ClassVar[str]

    test: SequentialTest | PoissonTest | None
    """None for a rule with no prior."""
    tol: float
    looks: Floats | None
    opening: Stop | None
    """The verdict before any data, if there is one."""
    opening_loss: float | None

    def open_with(self, first_move: str, risk: float | None) -> None:
        self.opening = None if first_move == CONTINUE else Stop(0.0, first_move == ACCEPT_H1)
        self.opening_loss = risk

    @abstractmethod
    def boundaries(self, t: Floats) -> Floats:
        """A row for each side."""

    @abstractmethod
    def checked_drifts(self, drift: ArrayLike) -> Floats: ...

    @abstractmethod
    def law(self, drifts: Floats, tol: float) -> StoppingLaw:
        """The stopping law at each drift, for a test that does not stop at once."""

    @abstractmethod
    def prior_law(self, tol: float) -> tuple[StoppingLaw, float]:
        """The same over the prior, with the expected loss."""

    def log_density(self, drifts: Floats | None, t: Floats, verdicts: Flags, tol: float) -> Floats:
        """For each drift or over the prior, at each time, of the verdicts that two rows of flags mark."""
        raise ValueError(
            "with looks or counts, verdicts fall at single times and have no density; use stopped_by"
        )

    def h1_holds(self, drifts: Floats) -> Flags:
        return drifts >= (self.test.threshold if self.test else 0)

    def loss_weights(self, drifts: Floats) -> Floats | float:
        """What the loss of a wrong verdict is multiplied by at each drift."""
        return 1.0

    @abstractmethod
    def run(
        self, drifts: Floats, given: Floats | None, traced: int, rng: np.random.Generator
    ) -> tuple[Floats, Flags, list[Path]]:
        """Simulate a test for each drift: its time, whether it accepts H1, and the first `traced` paths.

        `given` holds the distinct drifts, or is None if they were drawn from the prior.
        """

    @abstractmethod
    def screen(
        self, tally: Floats | None, t: Floats, increments: Floats
    ) -> tuple[Floats | None, float | None]:
        """Refuse data that cannot be of this kind; or give a tally to carry along, and the observed noise.

        Here and below, t and x begin with the last state that was seen before.
        """

    @abstractmethod
    def watch(self, t: Floats, x: Floats) -> Stop | None:
        """The first verdict on these data, for a rule with no looks."""

    @abstractmethod
    def plot(self, ax: "Axes | None", until: float) -> "Axes":
        """Draw the boundaries in X."""

    @abstractmethod
    def off_schedule(self, t: float, used: int) -> Floats:
        """The two boundaries of a look held at t, after which all but the first `used` looks remain."""

    def under(self, test: Any) -> Self:
        """The same rule, to be scored with this test's prior, cost and losses."""
        scored = copy.copy(self)
        scored.test = test
        if self.opening:
            scored.opening_loss = losses_at_once(test)[self.opening.accepts_h1]
        return scored

    def with_undecided(self, verdict: str) -> "Procedure | None":
        """The same with "H0" or "H1" for the paths that end between the boundaries; None if none can."""
        return None

    def needs_prior(self) -> SequentialTest | PoissonTest:
        if self.test is None:
            raise ValueError("a Rule has no prior to average over; give drift, or a test")
        return self.test


def losses_at_once(test: SequentialTest | PoissonTest) -> tuple[float, float]:
    """The expected losses of accepting H0, and of accepting H1, before any data."""
    if isinstance(test, PoissonTest):
        accept_h0, accept_h1 = test.verdict_losses(0, 0)
        return float(accept_h0), float(accept_h1)
    standard = test.standard
    on_h1, on_h0 = standard.start_weight * expit([standard.start, -standard.start])
    return float(standard.false_negative_loss * on_h1), float(standard.false_positive_loss * on_h0)


@singledispatch
def procedure_of(solution: object) -> Procedure:
    raise TypeError(f"expected the solution of a test, from fb.solve, or an fb.Rule, not {solution!r:.60}")
