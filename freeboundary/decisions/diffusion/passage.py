"""When and where a path first leaves a corridor that is watched continuously."""

import numpy as np
from numpy.polynomial import polynomial

from _freeboundary.decisions.passage import Passage, tally
from freeboundary.arrays import Floats
from freeboundary.decisions.diffusion.laws import Laws
from freeboundary.decisions.diffusion.outline import DEGREE, Outline
from freeboundary.decisions.diffusion.span import Corridor
from freeboundary.decisions.panels import gauss

NODES = 16
_PARTS = gauss(NODES)[0]
_POWERS = polynomial.polyvander(2 * _PARTS - 1, DEGREE).T.copy()
# The Gauss rule integrates a bell whose log has at most this second Legendre coefficient.
BEND = 4.0


def first_passage(corridor: Corridor, laws: Laws, tol: float) -> tuple[Floats, Floats]:
    """Panel edges, and the masses that leave at their Gauss nodes, with shape (laws, 2, panels, nodes)."""
    outline, passage = Outline.fit(corridor, laws, tol).graded(), None
    while True:
        shapes = outline.shapes
        t = outline.edges[:-1, None] + outline.lengths[:, None] * _PARTS
        logs = laws.log_density(t.ravel(), (shapes @ _POWERS).reshape(2, -1)).reshape(-1, 2, *t.shape)
        passage = Passage(outline.edges, shapes, outline.families, tol, passage)
        masses, error, bend = tally(outline.edges, passage.rate, logs, tol)
        error[outline.first_blinks] = 0
        allowed = tol / 2
        if error.max() <= tol and bend.max() <= BEND:
            # Every path stops, so the total mass is an exact check on that estimate.
            if laws.missing(masses.sum(axis=(1, 2, 3))) <= tol or error.max() < tol / 1000:
                return outline.edges, masses
            allowed = error.max() / 8
        # Beside a break, halving does no more than halve an error, so a large one gets three pieces.
        for_error = 1 + (error > allowed) + (error > 4 * allowed)
        pieces = np.maximum(np.ceil(np.sqrt(np.minimum(bend / BEND, 64))), for_error)
        outline = outline.split(pieces.astype(np.intp)).resolved()
