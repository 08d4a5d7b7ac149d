"""The cost and losses whose optimal rule has wanted error rates."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from freeboundary import checks
from freeboundary.arrays import Floats
from freeboundary.decisions.characteristics import operating_characteristics
from freeboundary.problems.sequential import SequentialTest
from freeboundary.solutions.sequential import SequentialSolution
from freeboundary.solve import solve
from freeboundary.tables import Summarised

# The limits of the search, which are the solvers' own: costs in smaller losses per t₀, and loss ratios.
COSTS, RATIOS = (1e-8, 1e3), (1e-4, 1e4)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Summarised):
    """The solution of the calibrated test, and the error rates that it reaches."""

    solution: SequentialSolution
    alpha: float
    power: float

    @property
    def cost(self) -> float:
        return self.solution.problem.cost

    @property
    def loss_ratio(self) -> float:
        """The loss of a false positive over that of a false negative."""
        return self.solution.problem.false_positive_loss / self.solution.problem.false_negative_loss

    def summary(self) -> dict[str, str]:
        return {name: f"{getattr(self, name):.6g}" for name in ("cost", "loss_ratio", "alpha", "power")}


def calibrate(
    test: SequentialTest,
    *,
    alternative: float,
    null: float | None = None,
    alpha: float = 0.05,
    power: float = 0.8,
    tol: float = 1e-4,
) -> Calibration:
    """Find the cost and loss ratio whose optimal rule has these error rates, each to within `tol`.

    The rule is to accept H1 with probability `alpha` at the drift `null` (by default the threshold), and with
    probability `power` at `alternative`. All else in `test` is kept. If no such rule exists, a ValueError
    says why.
    """
    if not isinstance(test, SequentialTest):
        raise TypeError(f"test must be a SequentialTest, not {test!r:.60}")
    null = test.threshold if null is None else checks.number("null", null)
    drifts = np.array([null, checks.number("alternative", alternative)])
    wanted = np.array([checks.number("alpha", alpha), checks.number("power", power)])
    tol = checks.positive("tol", tol)
    _check_possible(test, drifts, wanted)
    search = _Search(test, drifts, wanted, tol)
    best = search.run()
    if best.miss > tol:
        raise ValueError(
            f"no optimal rule for this prior has alpha={alpha:g} and power={power:g}: the nearest "
            f"has {best.result.alpha:.4g} and {best.result.power:.4g}, and {search.obstacle(best)}"
        )
    return best.result


def _check_possible(test: SequentialTest, drifts: Floats, wanted: Floats) -> None:
    if not 0 < wanted[0] < wanted[1] < 1:
        raise ValueError("alpha and power must lie strictly between 0 and 1, with power above alpha")
    if drifts[1] <= drifts[0]:
        raise ValueError(f"alternative must be above null, which is {drifts[0]:g}")
    if test.one_sided:
        raise ValueError(
            f"the prior lies wholly in {test.one_sided}, so every optimal rule accepts that at once"
        )
    distance, needed = (drifts[1] - drifts[0]) / test.noise, ndtri(wanted[1]) - ndtri(wanted[0])
    if distance * math.sqrt(test.horizon) <= needed:
        most = ndtr(ndtri(wanted[0]) + distance * math.sqrt(test.horizon))
        raise ValueError(
            f"no rule has a power above {most:.4g} by this horizon at alpha={wanted[0]:g}; "
            f"a power of {wanted[1]:g} needs a horizon beyond {(needed / distance) ** 2:.4g}"
        )


@dataclass(frozen=True)
class _Trial:
    point: Floats
    """The logs of the cost, in smaller losses per t₀, and of the loss ratio."""
    result: Calibration
    probits: Floats
    """The probits of the two rates, less those that are wanted."""
    miss: float
    waits: bool


@dataclass(frozen=True)
class _Search:
    test: SequentialTest
    drifts: Floats
    wanted: Floats
    tol: float

    def trial(self, point: Floats) -> _Trial:
        point = np.clip(point, *np.log([COSTS, RATIOS]).T)
        (cost, ratio), loss = np.exp(point), self.test.false_negative_loss
        unit = loss * min(ratio, 1) / self.test.time_scale
        if self.test.loss == "linear":
            unit *= self.test.noise * self.test.standard.start_weight
        test = dataclasses.replace(self.test, cost=cost * unit, false_positive_loss=ratio * loss)
        solution = solve(test, tol=min(max(self.tol / 10, 1e-6), 1e-4))
        found = operating_characteristics(solution, self.drifts)
        probits = ndtri(np.clip(found.power, 1e-12, 1 - 1e-12)) - ndtri(self.wanted)
        result = Calibration(solution, *found.power.tolist())
        return _Trial(
            point, result, probits, np.abs(found.power - self.wanted).max(), solution.first_move == "continue"
        )

    def run(self) -> _Trial:
        """Newton's method, with steps that are halved until they help and the rule still waits."""
        ratio = np.clip(self.test.standard.start, *np.log(RATIOS))
        best = self.trial(np.array([math.log(1e-2), ratio]))
        while not best.waits and best.point[0] > math.log(COSTS[0]):
            best = self.trial(best.point - [2, 0])
        for _ in range(40):
            close = best.miss <= self.tol / 4 and np.abs(best.probits).max() < 1e-3
            if close or not best.waits:
                break
            slopes = [
                (best.probits - self.trial(best.point - nudge).probits) / 0.01 for nudge in 0.01 * np.eye(2)
            ]
            step = np.linalg.lstsq(np.transpose(slopes), -best.probits)[0]
            step /= max(np.abs(step).max() / 2, 1)
            trials = (self.trial(best.point + step / 2**halvings) for halvings in range(8))
            goal = 0.9999 * np.linalg.norm(best.probits)
            better = next((new for new in trials if new.waits and np.linalg.norm(new.probits) < goal), None)
            if better is None:
                break
            best = better
        return best

    def obstacle(self, best: _Trial) -> str:
        if best.point[0] < math.log(COSTS[0]) + 0.1:
            return f"waiting is already almost free ({COSTS[0]:g} losses per time scale); widen the prior"
        if abs(best.point[1]) > math.log(RATIOS[1]) - 0.1:
            return f"the losses already differ {RATIOS[1]:g}-fold; centre the prior nearer the threshold"
        return "no cost or loss ratio comes nearer; change the looks, the horizon or the prior"
