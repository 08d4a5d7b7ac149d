"""Drive the stepper through a sequential test, on a mesh that follows the two boundaries.

The unknown is the gain g - v, whose obstacle is 0; the kink in g becomes a source at one node. Each side
has `cells` equal cells in the signal from the kink to its boundary, then a few guard cells. A step is solved,
the boundaries are read from its contact set, and the mesh moves until a node sits on each. That removes the
noise of a boundary crossing fixed nodes, so the error is a smooth series in the step sizes.
"""

from libc.math cimport asinh, exp, fabs, isfinite, log, sqrt

from freeboundary._ext.simd cimport Input, Output, vector_expm1, vectorised
from freeboundary._ext.stepper cimport Row, Stepper, implicit_weight
from freeboundary._ext.volatility cimport Volatility

import numpy as np

cdef enum:
    GUARD = 2
    MOST_ATTEMPTS = 60
    MEMORY = 4  # Earlier steps from which the next boundary is predicted.

# A node this near the boundary, in cells, is on it: the error that remains is quadratic in the miss.
cdef double ON_BOUNDARY = 0.004
cdef double FARTHEST_LOG_ODDS = 150


cdef struct Mesh:
    # Per node: exp(distance in log-odds from the kink) - 1, and the tail probability over the kink's.
    # Together they give differences in probability to full precision, near the kink or far from it.
    double* odds
    double* tail


cdef vectorised _accumulate(Input spread, Output distance, Py_ssize_t kink, double lower_cell,
                            double upper_cell) noexcept nogil:
    """Distances in log-odds from the kink, by the trapezoid rule, which stays exact in a narrow region."""
    cdef Py_ssize_t j
    cdef double below = 0, above = 0
    distance[kink] = 0
    for j in range(1, kink + 1):
        below += lower_cell / 2 * (spread[kink - j] + spread[kink - j + 1])
        above += upper_cell / 2 * (spread[kink + j] + spread[kink + j - 1])
        distance[kink - j], distance[kink + j] = below, above


cdef vectorised _place(
    Input distance, Input spread, Input old_odds, Input old_tail, Input slope, Input still_rate,
    Output odds, Output tail, Output diffusion, Output drift, Output rate,
    Py_ssize_t first, Py_ssize_t stop, double other_side, double pace,
) noexcept nogil:
    """One side's nodes and coefficients, with probability in units of its variance at the kink.

    The drift is the nodes' own motion over the step, which makes the scheme exact on functions linear in π.
    """
    cdef Py_ssize_t i
    cdef double sigma
    for i in range(first, stop):
        odds[i] = vector_expm1(min(distance[i], FARTHEST_LOG_ODDS))
    for i in range(first, stop):
        tail[i] = 1 / (1 + other_side * odds[i])
        sigma = spread[i] * tail[i] * tail[i] * (1 + odds[i])
        diffusion[i] = sigma * sigma / 2
        drift[i] = pace * tail[i] * old_tail[i] * (odds[i] - old_odds[i])
        rate[i] = still_rate[i] + drift[i] * slope[i]


cdef vectorised _measure(Input odds, Input tail, Output gap, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size - 1):
        gap[i] = tail[i] * tail[i + 1] * fabs(odds[i + 1] - odds[i])


cdef vectorised _remove_motion(Input value, Input rate, Input push, Input gap, Input drift, Output slope,
                               Output still_rate, Py_ssize_t size) noexcept nogil:
    """Split the accepted rate into its part at fixed π and the slope that the next motion will multiply."""
    cdef Py_ssize_t i
    cdef double central
    for i in range(1, size - 1):
        central = (value[i + 1] - value[i - 1]) / (gap[i - 1] + gap[i])
        slope[i] = 0 if push[i] > 0 else central
        still_rate[i] = rate[i] - drift[i] * slope[i]


cdef vectorised _space(Output offset, int kink, double lower_cell, double upper_cell) noexcept nogil:
    cdef int i
    for i in range(2 * kink + 1):
        offset[i] = (i - kink) * (lower_cell if i < kink else upper_cell)


cdef class FittedMarch:
    cdef readonly Stepper stepper
    cdef Volatility volatility
    cdef Py_ssize_t cells, kink, size
    cdef double kink_probability, kink_strength
    cdef double[:, ::1] storage
    cdef double *offset
    cdef double *spread
    cdef double *cost
    cdef double *distance
    cdef double *slope
    cdef double *still_rate
    cdef double *gap
    cdef double *diffusion
    cdef double *drift
    cdef double *running
    cdef double *zeros
    cdef Mesh mesh, old_mesh
    # Per side: the mesh's width in the signal, and the boundary that was read, in signal and in log-odds.
    cdef double[2] width, found, boundary

    def __init__(self, test, Py_ssize_t cells, double accuracy, double omega, bint predictor):
        self.cells, self.kink, self.size = cells, cells + GUARD, 2 * (cells + GUARD) + 1
        self.stepper = Stepper(np.zeros(self.size), omega, predictor)
        self.volatility = Volatility(test, self.size, accuracy)
        losses = test.false_positive_loss + test.false_negative_loss
        self.kink_probability = test.false_positive_loss / losses
        self.kink_strength = self.kink_probability * test.false_negative_loss
        self.storage = np.zeros((15, self.size))
        self.offset, self.spread, self.cost = &self.storage[0, 0], &self.storage[1, 0], &self.storage[2, 0]
        self.distance, self.slope = &self.storage[3, 0], &self.storage[4, 0]
        self.still_rate, self.gap = &self.storage[5, 0], &self.storage[6, 0]
        self.diffusion, self.drift = &self.storage[7, 0], &self.storage[8, 0]
        self.running, self.zeros = &self.storage[9, 0], &self.storage[10, 0]
        self.mesh = Mesh(&self.storage[11, 0], &self.storage[12, 0])
        self.old_mesh = Mesh(&self.storage[13, 0], &self.storage[14, 0])
        self.storage[9, :] = -test.cost

    def run(self, const double[::1] t, const double[::1] dt, const double[::1] phase,
            const Py_ssize_t[::1] rows, const Py_ssize_t[::1] columns):
        """March through the times t, or return None if a step fails.

        Return the boundaries' distances from the kink in log-odds, shape (2, steps); the nodes' distances
        and gains at the steps `rows`, shape (2, side, rows, columns), with columns counted from the kink;
        and the same at every node of the last step.
        """
        cdef double[:, ::1] boundaries = np.empty((2, t.shape[0])), history = np.empty((2, t.shape[0]))
        cdef double[:, :, :, ::1] kept = np.empty((2, 2, rows.shape[0], columns.shape[0]))
        cdef Py_ssize_t k, side, j, node, row = 0
        cdef double remaining = 0, scale
        with nogil:
            for k in range(t.shape[0]):
                remaining += dt[k]
                self.volatility.move_to(t[k])
                scale = self._rough_width(remaining)
                for side in range(2):
                    self.width[side] = scale * exp(_predict(&phase[0], &history[side, 0], k))
                if not self._step(dt[k], implicit_weight(k)):
                    with gil:
                        return None
                for side in range(2):
                    history[side, k], boundaries[side, k] = log(self.found[side] / scale), self.boundary[side]
                if row < rows.shape[0] and rows[row] == k:
                    for side in range(2):
                        for j in range(columns.shape[0]):
                            node = self.kink + (2 * side - 1) * columns[j]
                            kept[0, side, row, j] = self.distance[node]
                            kept[1, side, row, j] = self.stepper.value[node]
                    row += 1
        cdef double[:, :, ::1] last = np.empty((2, 2, self.cells + 1))
        for side in range(2):
            for j in range(self.cells + 1):
                node = self.kink + (2 * side - 1) * j
                last[0, side, j], last[1, side, j] = self.distance[node], self.stepper.value[node]
        return np.asarray(boundaries), np.asarray(kept), np.asarray(last)

    cdef double _rough_width(self, double remaining) noexcept nogil:
        """The width after one implicit step with frozen coefficients: exact when the region is narrow."""
        cdef double gap = self.volatility.centre_gap
        cdef double reach = 1 / sqrt(2 / remaining + gap * gap)
        return reach * asinh(self.kink_strength * gap / (4 * self.volatility.centre_cost * reach))

    cdef int _step(self, double dt, double theta) except -1 nogil:
        """Move the mesh until it fits the step's own contact set, and accept that step."""
        cdef double[2] miss, last_miss = [0, 0], last_move = [0, 0]
        cdef double move, response
        cdef Py_ssize_t side, attempt
        for attempt in range(MOST_ATTEMPTS):
            if not self._attempt(dt, theta):
                return False
            for side in range(2):
                miss[side] = log(self.found[side] / self.width[side])
            if max(fabs(miss[0]), fabs(miss[1])) * self.cells < ON_BOUNDARY or attempt == MOST_ATTEMPTS - 1:
                break
            for side in range(2):
                move = miss[side]
                if last_move[side]:
                    # A secant step. Past the guard cells the miss stays put, and the move doubles.
                    response = (last_miss[side] - miss[side]) / last_move[side]
                    if response > 0.2:
                        move /= min(response, 20.0)
                    elif move * last_move[side] > 0:
                        move = move + max(-1.0, min(2 * last_move[side], 1.0))
                last_miss[side], last_move[side] = miss[side], move
                self.width[side] *= exp(move)
        self.stepper.accept()
        _remove_motion(self.stepper.value, self.stepper.rate, self.stepper.lcp.push, self.gap, self.drift,
                       self.slope, self.still_rate, self.size)
        self.mesh, self.old_mesh = self.old_mesh, self.mesh
        return isfinite(miss[0] + miss[1])

    cdef int _attempt(self, double dt, double theta) except -1 nogil:
        cdef Py_ssize_t side, i, kink = self.kink
        cdef double* push = self.stepper.lcp.push
        if not self._lay_nodes():
            return False
        for side in range(2):
            _place(self.distance, self.spread, self.old_mesh.odds, self.old_mesh.tail, self.slope,
                   self.still_rate, self.mesh.odds, self.mesh.tail, self.diffusion, self.drift,
                   self.stepper.rate, side * kink, kink + side * (kink + 1),
                   self.kink_probability if side else 1 - self.kink_probability, (2 * side - 1) / dt)
        _measure(self.mesh.odds, self.mesh.tail, self.gap, self.size)
        if self.volatility.fields == 2:
            for i in range(self.size):
                self.running[i] = -self.cost[i]
        self.running[kink] = (2 * self.kink_strength * self.diffusion[kink]
                              / (self.gap[kink - 1] + self.gap[kink]) - self.volatility.centre_cost)
        for i in range(GUARD + 1):
            push[i] = push[self.size - 1 - i] = 1
        if not self.stepper.attempt(
                Row(self.gap, self.diffusion, self.drift, self.zeros, self.running, self.zeros), dt, theta):
            return False
        for side in range(2):
            self._read_boundary(side)
        return True

    cdef bint _lay_nodes(self) noexcept nogil:
        """Space the nodes and find their log-odds, narrowing a side that reaches absurdly far."""
        cdef Py_ssize_t side
        cdef bint fits
        for _ in range(400):
            _space(self.offset, self.kink, self.width[0] / self.cells, self.width[1] / self.cells)
            self.volatility.evaluate(self.offset, self.size, self.spread, self.cost)
            _accumulate(self.spread, self.distance, self.kink, self.width[0] / self.cells,
                        self.width[1] / self.cells)
            fits = True
            for side in range(2):
                if not self.distance[side * (self.size - 1)] < FARTHEST_LOG_ODDS:
                    self.width[side] *= 0.9
                    fits = False
            if fits:
                return True
        return False

    cdef void _read_boundary(self, Py_ssize_t side) noexcept nogil:
        """Locate the edge of the contact set between nodes."""
        cdef int outward = 2 * side - 1
        cdef Py_ssize_t j = self.kink, node
        cdef double cell = self.width[side] / self.cells, beyond = 0
        while j > 0 and self.stepper.lcp.push[self.kink + outward * (j - 1)] > 0:
            j -= 1
        node = self.kink + outward * j
        if j == 0:  # Even the kink stops: the region is narrower than a cell.
            beyond = cell / 4
        elif j < self.kink:
            beyond = self.stepper.edge(node, outward) / sqrt(2 * self.diffusion[node])
            beyond = max(-0.75 * cell, min(beyond, 0.75 * cell))
        self.found[side] = j * cell + beyond
        self.boundary[side] = self.distance[node] + beyond * self.spread[node]


cdef double _predict(const double* phase, const double* history, Py_ssize_t k) noexcept nogil:
    """Extrapolate the history to step k, dropping terms once they stop shrinking."""
    cdef double[MEMORY] differences
    cdef Py_ssize_t known = min(k, <Py_ssize_t> MEMORY), i, order
    cdef double total = history[k - 1] if k else 0, product = 1, term, limit = 1
    for i in range(known):
        differences[i] = history[k - 1 - i]
    for order in range(1, known):
        for i in range(known - order):
            differences[i] = (differences[i] - differences[i + 1]) / (
                phase[k - 1 - i] - phase[k - 1 - i - order])
        product *= phase[k] - phase[k - order]
        term = differences[0] * product
        if fabs(term) > limit:
            break
        total += term
        limit = max(fabs(term), 0.01)
    return total
