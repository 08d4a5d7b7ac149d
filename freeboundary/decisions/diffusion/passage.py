"""When and where a path first leaves a corridor that is watched continuously."""

import math

import numpy as np
from numpy.polynomial import legendre, polynomial

from freeboundary._ext.passage import rates
from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import Laws
from freeboundary.decisions.diffusion.mesh import DEGREE, Mesh
from freeboundary.decisions.diffusion.span import Corridor
from freeboundary.decisions.panels import gauss

NODES = 16
_PARTS, _WEIGHTS = gauss(NODES)
_POWERS = polynomial.polyvander(2 * _PARTS - 1, DEGREE).T.copy()
_TO_SERIES = legendre.legvander(2 * _PARTS - 1, NODES - 1) * _WEIGHTS[:, None] * (2 * np.arange(NODES) + 1)
# The rate's last two Legendre terms, each scaled to the mass that it typically moves.
_TO_TAIL = _POWERS[:DEGREE] @ _TO_SERIES[:, DEGREE - 2 : DEGREE] / [50, 10]
_TO_BEND = -_TO_SERIES[:, 2]
# The Gauss rule integrates a bell whose log has at most this second Legendre coefficient.
BEND = 4.0


def first_passage(corridor: Corridor, laws: Laws, tol: float) -> tuple[Floats, Floats]:
    """Panel edges, and the masses that leave at their Gauss nodes, with shape (laws, 2, panels, nodes)."""
    mesh, allowed = Mesh.fit(corridor, laws, tol), tol
    while True:
        shapes, lengths = mesh.shapes, mesh.lengths[:, None]
        t = mesh.edges[:-1, None] + lengths * _PARTS
        logs = laws.log_density(t.ravel(), (shapes @ _POWERS).reshape(2, -1)).reshape(-1, 2, *t.shape)
        rate = rates(mesh.edges, shapes)
        weights = np.exp(logs) * (lengths * (_WEIGHTS / math.sqrt(2 * math.pi)) / (t * np.sqrt(t)))
        masses = weights * np.maximum(rate @ _POWERS[:DEGREE], 0)
        error = (weights.sum(axis=-1) * np.abs(rate @ _TO_TAIL).max(axis=-1)).max(axis=(0, 1))
        # The nodes may all lie in the tails of a narrow bell, but the bend of its log gives it away.
        bend = logs @ _TO_BEND
        bend = (bend * (logs.max(axis=-1) + bend / 10 > math.log(tol) - 5)).max(axis=(0, 1))
        bend[0] = 0
        if error.max() <= allowed and bend.max() <= BEND:
            # Every path stops, so the total mass is an exact check on that estimate.
            if laws.missing(masses.sum(axis=(1, 2, 3))) <= tol / 2 or allowed < tol / 100:
                return mesh.edges, masses
            allowed = error.max() / 4
        pieces = np.maximum(np.ceil(np.sqrt(np.clip(bend / BEND, 0, 64))), 2 - (error <= allowed))
        mesh = mesh.split(pieces.astype(np.intp)).resolved()
