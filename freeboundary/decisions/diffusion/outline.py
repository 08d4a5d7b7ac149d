"""Panels on which a rule's boundaries are polynomials. A jump becomes a very steep straight piece."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from numpy.typing import NDArray

from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import Laws
from freeboundary.decisions.diffusion.span import Corridor, first_edges
from freeboundary.decisions.panels import subdivide
from freeboundary.methods.results import ConvergenceError

DEGREE = 8
MOST_PANELS = 3000
SHORTEST = 1e-14
_POINTS = chebyshev.chebpts2(DEGREE + 1)
_PARTS = (1 + _POINTS) / 2
_TO_POWERS = np.linalg.inv(polynomial.polyvander(_POINTS, DEGREE)).T
_TO_TAIL = np.linalg.inv(chebyshev.chebvander(_POINTS, DEGREE)).T[:, -2:]


@dataclass(frozen=True)
class Mesh:
    corridor: Corridor
    laws: Laws
    tol: float
    edges: Floats
    values: Floats
    """The boundaries at Chebyshev's points, with shape (2, panels, DEGREE + 1)."""

    @classmethod
    def fit(cls, corridor: Corridor, laws: Laws, tol: float) -> "Mesh":
        edges, abrupt = first_edges(corridor, laws, tol, _blink(tol))
        values = _sample(corridor, laws, edges[:-1], edges[1:])
        if abrupt:
            values[:, -1] = _straight(values[:, -1, 0], np.full(2, values[:, -1, -1].mean()))
        return cls(corridor, laws, tol, edges, values).resolved()

    @property
    def lengths(self) -> Floats:
        return self.edges[1:] - self.edges[:-1]

    @property
    def shapes(self) -> Floats:
        """The boundaries as powers of z in [-1, 1]."""
        middle = self.values[..., DEGREE // 2]
        powers = (self.values - middle[..., None]) @ _TO_POWERS
        powers[..., 0] = middle
        return powers

    def resolved(self) -> "Mesh":
        """Split panels until what their polynomials miss would move almost no mass."""
        mesh = self
        while True:
            ends, lengths = mesh.edges[1:], mesh.lengths
            miss = np.abs(mesh.values @ _TO_TAIL).max(axis=(0, 2))
            moved = miss / np.sqrt(ends) * np.minimum(lengths / ends + miss / np.sqrt(lengths), 1)
            moved[0] = 0
            if moved.max() <= self.tol:
                return mesh
            mesh = mesh.split(np.where(moved > self.tol, 3, 1))

    def split(self, pieces: NDArray[np.intp]) -> "Mesh":
        """Cut each panel into so many equal pieces."""
        pieces = np.where(self.lengths > SHORTEST * self.edges[1:], pieces, 1)
        if not pieces.size < pieces.sum() <= MOST_PANELS:
            raise ConvergenceError(
                f"the stopping law cannot be resolved to tol={self.tol:g}; "
                "loosen tol, ask for fewer extreme drifts at once or smooth the boundaries"
            )
        parent, part = subdivide(pieces)
        edges = np.append(self.edges[parent] + self.lengths[parent] * part, self.edges[-1])
        values, changed = self.values[:, parent], pieces[parent] > 1
        brief = self.lengths[parent] <= _blink(self.tol) * self.edges[parent]
        fresh, inherited = changed & ~brief, changed & brief
        values[:, fresh] = _sample(self.corridor, self.laws, edges[:-1][fresh], edges[1:][fresh])
        ends = (np.array([edges[:-1], edges[1:]]) - self.edges[parent]) / self.lengths[parent]
        ends = values[:, None, :, 0] + (values[..., -1] - values[..., 0])[:, None] * ends
        values[:, inherited] = _straight(ends[:, 0, inherited], ends[:, 1, inherited])
        jumps = fresh & (np.diff(edges) <= _blink(self.tol) * edges[:-1])
        values[:, jumps] = _straight(values[:, jumps, 0], values[:, jumps, -1])
        return Mesh(self.corridor, self.laws, self.tol, edges, values)


def _blink(tol: float) -> float:
    """A part of the elapsed time so small that how a boundary moves within it does not matter."""
    return max(tol / 100, 1e-10)


def _sample(corridor: Corridor, laws: Laws, starts: Floats, ends: Floats) -> Floats:
    t = starts[:, None] + (ends - starts)[:, None] * _PARTS
    # The boundaries at t = 0 may be limits that say nothing about later times.
    t[:, 0], t[:, -1] = np.where(starts > 0, starts, ends / 1000), ends
    flat = t.ravel()
    return laws.confine(flat, corridor.at(flat), corridor.scale).reshape(2, *t.shape)


def _straight(start: Floats, end: Floats) -> Floats:
    return start[..., None] + (end - start)[..., None] * _PARTS
