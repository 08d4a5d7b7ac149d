"""When and where a path first leaves a corridor that is watched continuously."""

import numpy as np
from numpy.polynomial import polynomial

from _freeboundary.decisions.passage import rates, tally
from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import Laws
from freeboundary.decisions.diffusion.mesh import DEGREE, Mesh
from freeboundary.decisions.diffusion.span import Corridor
from freeboundary.decisions.panels import gauss

NODES = 16
_PARTS = gauss(NODES)[0]
_POWERS = polynomial.polyvander(2 * _PARTS - 1, DEGREE).T.copy()
# The Gauss rule integrates a bell whose log has at most this second Legendre coefficient.
BEND = 4.0


def first_passage(corridor: Corridor, laws: Laws, tol: float) -> tuple[Floats, Floats]:
    """Panel edges, and the masses that leave at their Gauss nodes, with shape (laws, 2, panels, nodes)."""
    mesh = Mesh.fit(corridor, laws, tol)
    while True:
        shapes = mesh.shapes
        t = mesh.edges[:-1, None] + mesh.lengths[:, None] * _PARTS
        logs = laws.log_density(t.ravel(), (shapes @ _POWERS).reshape(2, -1)).reshape(-1, 2, *t.shape)
        masses, error, bend = tally(mesh.edges, rates(mesh.edges, shapes, tol), logs, tol)
        allowed = tol / 2
        if error.max() <= tol and bend.max() <= BEND:
            # Every path stops, so the total mass is an exact check on that estimate.
            if laws.missing(masses.sum(axis=(1, 2, 3))) <= tol or error.max() < tol / 1000:
                return mesh.edges, masses
            allowed = error.max() / 8
        pieces = np.maximum(np.ceil(np.sqrt(np.minimum(bend / BEND, 64))), 1 + (error > allowed))
        mesh = mesh.split(pieces.astype(np.intp)).resolved()
