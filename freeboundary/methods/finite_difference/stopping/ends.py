"""What happens at a finite end of the domain."""

from typing import NamedTuple

import numpy as np

from _freeboundary.engine.equation import EndKind
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.problems.stopping import SIDES

SINGULAR_GAP = 1e-9
"""The mesh stops this share of the start's size short of a singular end. A closed form covers the rest."""
EXACT = 1e-3
"""Powers this near to one of Feller's thresholds are taken to be on it."""


class End(NamedTuple):
    """An end of the mesh."""

    x: float
    kind: EndKind = EndKind.OPEN
    gap: float = 0.0
    """The distance to the domain's end, if that is singular."""
    power: float = 0.0
    """The variance goes like this power of the distance."""


def own_end(probe: Probe, side: int) -> End:
    """Feller's test, on coefficients that go like powers of the distance to the low (0) or high (1) end."""
    problem, inward = probe.problem, 1 - 2 * side
    end, rungs = problem.domain[side], slice(None, None, inward)
    gaps = np.abs(probe.x[rungs] - end)
    from_start = abs(problem.starts[side] - end) or np.inf
    near = max(int(gaps.searchsorted(min(SINGULAR_GAP * probe.unit, 1e-3 * from_start), "right")) - 1, 0)
    pair = [near, min(int(gaps.searchsorted(10 * gaps[near])), gaps.size - 1)]
    variance = probe.mean(probe.fields["volatility"][:, rungs][:, pair] ** 2, probe.pace)
    drift = inward * probe.mean(probe.fields["drift"][:, rungs][:, pair], probe.pace)
    power, drift_power = np.diff(np.log(np.abs([variance, drift]) + 1e-300))[:, 0] / np.diff(
        np.log(gaps[pair])
    )
    if variance[0] and abs(power) < EXACT and not drift_power < -1 + EXACT:
        return End(end, EndKind.REFLECTING if problem.reflects(side) else EndKind.ABSORBING)

    # To reach the end, the process must not be repelled too strongly, and must get there in a finite time.
    repulsion = 2 * drift[0] * gaps[near] / variance[0] if variance[0] else np.sign(drift[0]) * np.inf
    reached = repulsion < 1 - 1e-6 and (
        (variance[0] and power < 2 - EXACT) or (drift[0] < 0 and drift_power < 1 - EXACT)
    )
    # A drift that dies out at the end, as a CEV price's does, would not take the process back in.
    pushed = repulsion > 0 and drift_power < max(power - 1, 0) + EXACT
    if reached and pushed and problem.reflect is None:
        raise ValueError(
            f"the process can reach the end {end:g} of its domain although its drift points inwards; say "
            f"reflect={SIDES[side]!r} if it goes on from there, as a square-root rate does, or reflect=False "
            "if it stops there and takes the payoff"
        )
    kind = EndKind.ABSORBING if reached and not problem.reflects(side) else EndKind.REFLECTING
    return End(probe.x[rungs].item(near), kind, gaps.item(near), float(power))
