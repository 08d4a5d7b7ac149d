"""A law as atoms and panels, over which any function can be averaged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray

from _freeboundary.numerics.chebyshev import chop_rows
from freeboundary.arrays import Floats
from freeboundary.priors.panels import TERMS


class Pieces(NamedTuple):
    """Panels may overlap, as the components of a mixture do."""

    points: Floats = np.zeros(0)
    log_weights: Floats = np.zeros(0)
    low: Floats = np.zeros(0)
    high: Floats = np.zeros(0)
    series: Floats = np.zeros((0, TERMS))
    """For each panel, the Chebyshev series of the log of the density times the panel's width."""

    def moved(self, loc: float, scale: float) -> "Pieces":
        """The law of loc + scale·b."""
        points, low, high = (loc + scale * b for b in (self.points, self.low, self.high))
        return self._replace(points=points, low=low, high=high)

    def weighted(self, log_weight: float) -> "Pieces":
        series = self.series + log_weight * (np.arange(TERMS) == 0)
        return self._replace(log_weights=self.log_weights + log_weight, series=series)

    def only(self, atoms: NDArray[np.bool_], panels: NDArray[np.bool_]) -> "Pieces":
        return Pieces(
            self.points[atoms],
            self.log_weights[atoms],
            self.low[panels],
            self.high[panels],
            self.series[panels],
        )

    def tilted(self, log_factor: Callable[[Floats], Floats], cuts: Floats) -> "Pieces":
        """The law times a smooth factor, from the first of `cuts` to the last, divided at each."""
        low, high = np.maximum(self.low[:, None], cuts[:-1]), np.minimum(self.high[:, None], cuts[1:])
        parent = np.nonzero(low < high)[0]
        low, high, width = low[low < high], high[low < high], (self.high - self.low)[parent]
        offsets = (high - low)[:, None] * (1 + _NODES) / 2
        places = 2 * ((low - self.low[parent])[:, None] + offsets) / width[:, None] - 1
        logs = chebyshev.chebval(places.T, self.series[parent].T, tensor=False).T + log_factor(
            low[:, None] + offsets
        )
        series = np.ascontiguousarray(np.linalg.solve(_POLYNOMIALS.T, logs.T).T)
        chop_rows(series, _ROUNDING * (1 + np.abs(logs).max(axis=1)))
        series[:, 0] += np.log((high - low) / width)
        inside = (cuts[0] <= self.points) & (self.points <= cuts[-1])
        points = self.points[inside]
        return Pieces(points, self.log_weights[inside] + log_factor(points), low, high, series)

    def nodes(self) -> tuple[Floats, Floats]:
        """The atoms and then TERMS Gauss nodes for each panel, with the logs of their weights."""
        b = self.low[:, None] + (self.high - self.low)[:, None] * (1 + _NODES) / 2
        logs = self.series @ _POLYNOMIALS + np.log(_WEIGHTS / 2)
        return np.append(self.points, b), np.append(self.log_weights, logs)

    @property
    def mass(self) -> float:
        return float(np.exp(self.nodes()[1]).sum())


_ROUNDING = 4e-15
_NODES, _WEIGHTS = legendre.leggauss(TERMS)
_POLYNOMIALS = chebyshev.chebvander(_NODES, TERMS - 1).T
