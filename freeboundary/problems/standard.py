"""The sequential test as the solvers see it: threshold 0, noise 1 and a 0-1 loss."""

import math
from dataclasses import dataclass

from freeboundary._ext.filter import Filter


@dataclass(frozen=True)
class StandardTest:
    """Solve min(v_t + ½σ²v_ππ + cost·F/F̃, g - v) = 0, with π and σ from `decision`; the value is v·F̃/F.

    F and F̃ are the totals of the `belief` and `decision` filters. Under a 0-1 loss these are one object.
    Under a linear loss `decision` belongs to the prior reweighted by |b| and is not normalised, so F̃/F
    is the posterior mean of |b|.
    """

    belief: Filter
    decision: Filter
    cost: float
    horizon: float
    false_positive_loss: float
    false_negative_loss: float
    start: float
    """The log-odds of `decision` at t = 0 and x = 0."""
    start_weight: float
    """F̃/F at t = 0 and x = 0."""
    time_scale: float
    """t₀, the prior's own time scale."""
    heavy_tails: bool
    """Whether a tail is exponential or heavier, so that the filters may be asked only at t > 0."""
    nearest: tuple[float, float]
    """The point of the prior's support that is nearest to 0, on each side."""
    looks: tuple[float, ...] | None = None

    @property
    def kink(self) -> float:
        """The log-odds at which both verdicts cost the same."""
        return math.log(self.false_positive_loss / self.false_negative_loss)

    @property
    def reweighted(self) -> bool:
        return self.decision is not self.belief
