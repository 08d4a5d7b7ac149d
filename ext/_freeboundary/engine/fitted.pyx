"""Drive the stepper through a sequential test, on a mesh that follows the two boundaries.

The unknown is the gain g - v, whose obstacle is 0; the kink in g becomes a source at one node. Each side
has a fixed number of cells from the kink to its boundary, then a few guard cells. A step is solved,
the boundaries are read from its contact set, and the mesh moves until a node sits on each. That removes the
noise of a boundary crossing fixed nodes, so the error is a smooth series in the step sizes.
"""

from libc.math cimport INFINITY, asinh, exp, fabs, isfinite, log, sqrt

from _freeboundary.numerics.simd cimport Input, Output, vector_expm1, vectorised
from _freeboundary.engine.stepper cimport Row, Stepper, implicit_weight
from _freeboundary.engine.tracking cimport Search, next_move, predict
from _freeboundary.engine.volatility cimport Volatility

import numpy as np

cdef enum:
    MOST_ATTEMPTS = 40
    RATES = 5  # Earlier rates from which ringing is recognised.

cdef double FARTHEST_LOG_ODDS = 150


cdef enum:
    BROKEN, LOOSE, FITTED


cdef struct Mesh:
    # Per node: exp(distance in log-odds from the kink) - 1, and the tail probability over the kink's.
    # Together they give differences in probability to full precision, near the kink or far from it.
    double* odds
    double* tail


cdef vectorised _accumulate(Input spread, Input offset, Output distance, Py_ssize_t kink) noexcept nogil:
    """Distances in log-odds from the kink, by the trapezoid rule, which stays exact in a narrow region."""
    cdef Py_ssize_t i
    cdef double below = 0, above = 0
    for i in range(kink):
        distance[i] = (offset[i + 1] - offset[i]) * (spread[i + 1] + spread[i]) / 2
    for i in range(kink, 2 * kink):
        distance[i + 1] = (offset[i + 1] - offset[i]) * (spread[i + 1] + spread[i]) / 2
    for i in range(1, kink + 1):
        below += distance[kink - i]
        above += distance[kink + i]
        distance[kink - i], distance[kink + i] = below, above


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


cdef vectorised _damp(Input rates, Py_ssize_t latest, double strength, Output damped,
                      Py_ssize_t size) noexcept nogil:
    """Take part of the fourth difference in time out of the latest rate.

    That is a part of any ringing, which Crank-Nicolson keeps when steps are far longer than a wait,
    but only O(dt^4) of a smooth rate.
    """
    cdef Py_ssize_t i
    cdef Py_ssize_t[RATES] back
    for i in range(RATES):
        back[i] = (latest - i) % RATES * size
    for i in range(size):
        damped[i] = rates[back[0] + i] - strength / 16 * (
            rates[back[0] + i] + rates[back[4] + i] + 6 * rates[back[2] + i]
            - 4 * (rates[back[1] + i] + rates[back[3] + i]))


cdef vectorised _space(Input fraction, Output offset, Py_ssize_t kink, double below,
                       double above) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(2 * kink + 1):
        offset[i] = fraction[i] * (below if i < kink else above)


cdef class FittedMarch:
    """`fraction` places the nodes in the signal: -1 and 1 are the boundaries, and 0 is the kink."""

    cdef readonly Stepper stepper
    cdef Volatility volatility
    cdef Py_ssize_t cells, kink, size, misfits
    cdef double kink_probability, kink_loss, accuracy
    cdef const double[::1] fraction
    cdef double[:, ::1] storage, rates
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
    # Per side: the mesh's width in the signal, the boundary that was read, in signal and in log-odds,
    # and the error in log-odds that comes of the two differing.
    cdef double[2] width, found, boundary, misfit

    def __init__(self, test, fraction, Py_ssize_t cells, double accuracy, fits, double omega, bint predictor):
        self.fraction, self.cells, self.accuracy = fraction, cells, accuracy
        self.size, self.kink = len(fraction), len(fraction) // 2
        self.stepper = Stepper(np.zeros(self.size), omega, predictor)
        self.volatility = Volatility(test, self.size, accuracy, fits)
        losses = test.false_positive_loss + test.false_negative_loss
        self.kink_probability = test.false_positive_loss / losses
        self.kink_loss = self.kink_probability * test.false_negative_loss
        self.storage, self.rates = np.zeros((15, self.size)), np.zeros((RATES, self.size))
        self.offset, self.spread, self.cost = &self.storage[0, 0], &self.storage[1, 0], &self.storage[2, 0]
        self.distance, self.slope = &self.storage[3, 0], &self.storage[4, 0]
        self.still_rate, self.gap = &self.storage[5, 0], &self.storage[6, 0]
        self.diffusion, self.drift = &self.storage[7, 0], &self.storage[8, 0]
        self.running, self.zeros = &self.storage[9, 0], &self.storage[10, 0]
        self.mesh = Mesh(&self.storage[11, 0], &self.storage[12, 0])
        self.old_mesh = Mesh(&self.storage[13, 0], &self.storage[14, 0])
        self.storage[9, :] = -test.cost

    def run(self, const double[::1] t, const double[::1] dt, const double[::1] phase,
            const Py_ssize_t[::1] rows, const Py_ssize_t[::1] columns, Py_ssize_t patience):
        """March through the times t, giving up if a step fails or more than `patience` fit loosely.

        Return three arrays, in which distances are in log-odds from the kink:
        - (3, side, step): the boundary's distance, and the slope of the log-odds at the kink and at the
          boundary over its mean between them;
        - (2, side, row, column): distances and gains at the steps `rows` and the nodes `columns`;
        - (2, side, node): distances and values at every node of the last step.
        """
        cdef double[:, ::1] history = np.empty((2, t.shape[0]))
        cdef double[:, :, ::1] trace = np.ones((3, 2, t.shape[0])), last = np.empty((2, 2, self.cells + 1))
        cdef double[:, :, :, ::1] kept = np.empty((2, 2, rows.shape[0], columns.shape[0]))
        cdef Py_ssize_t k, side, j, node, row = 0
        cdef double remaining = 0, horizon = t[0] + dt[0], scale, mean_slope
        cdef int fit
        with nogil:
            for k in range(t.shape[0]):
                remaining += dt[k]
                self.volatility.move_to(t[k])
                scale = self._rough_width(remaining)
                for side in range(2):
                    self.width[side] = scale * exp(predict(&phase[0], &history[side, 0], k))
                fit = self._fit_mesh(dt[k], self._theta(k, remaining / horizon, horizon))
                self.misfits += fit == LOOSE
                if fit == BROKEN or self.misfits > patience:
                    break
                self._accept(k, dt[k])
                for side in range(2):
                    history[side, k], trace[0, side, k] = log(self.found[side] / scale), self.boundary[side]
                    node = self._node(side, self.cells)
                    mean_slope = self.distance[node] / self.width[side]
                    trace[1, side, k] = self.spread[self.kink] / mean_slope
                    trace[2, side, k] = self.spread[node] / mean_slope
                    for j in range(columns.shape[0] if rows[row] == k else 0):
                        node = self._node(side, columns[j])
                        kept[0, side, row, j] = self.distance[node]
                        kept[1, side, row, j] = self.stepper.value[node]
                row += rows[row] == k
            for side in range(2):
                for j in range(self.cells + 1):
                    node = self._node(side, j)
                    last[0, side, j] = self.distance[node]
                    last[1, side, j] = self.kink_loss * self.old_mesh.tail[node] - self.stepper.value[node]
        return np.asarray(trace), np.asarray(kept), np.asarray(last)

    cdef inline Py_ssize_t _node(self, Py_ssize_t side, Py_ssize_t from_kink) noexcept nogil:
        return self.kink + (2 * side - 1) * from_kink

    cdef double _rough_width(self, double remaining) noexcept nogil:
        """The width after one implicit step with frozen coefficients: exact when the region is narrow."""
        cdef double gap = self.volatility.now.gap
        cdef double reach = 1 / sqrt(2 / remaining + gap * gap)
        return reach * asinh(self.kink_loss * gap / (4 * self.volatility.now.cost * reach))

    cdef double _theta(self, Py_ssize_t k, double elapsed, double horizon) noexcept nogil:
        """Where waits are short, step implicitly over the horizon's thin layer, whose error is forgotten."""
        if elapsed > 0.004:
            return implicit_weight(k)
        cdef double width = self._rough_width(INFINITY)
        cdef double wait = width * min(width, 2 / self.volatility.now.gap)
        return 1 if 10 * wait < 0.005 * horizon else implicit_weight(k)

    cdef int _fit_mesh(self, double dt, double theta) except -1 nogil:
        """Attempt the step until the mesh fits the step's own contact set.

        A misfit that remains on a grid too coarse to settle shows in the differences between grids.
        """
        cdef Search[2] searches
        cdef Py_ssize_t side, attempt
        searches[0] = searches[1] = Search(-INFINITY, INFINITY, 0, 0)
        for attempt in range(MOST_ATTEMPTS):
            for side in range(2 if attempt else 0):
                self.width[side] *= exp(next_move(
                    &searches[side], log(self.width[side]), log(self.found[side] / self.width[side])))
            if not self._attempt(dt, theta):
                return BROKEN
            if max(self.misfit[0], self.misfit[1]) < 20 * self.accuracy:
                return FITTED
        return LOOSE if isfinite(self.boundary[0] + self.boundary[1]) else BROKEN

    cdef void _accept(self, Py_ssize_t k, double dt) noexcept nogil:
        cdef double narrower = min(self.width[0], self.width[1])
        cdef double stiffness = dt * (1 / (narrower * narrower) + self.volatility.now.gap ** 2)
        self.stepper.accept()
        self.still_rate = &self.rates[k % RATES, 0]
        _remove_motion(self.stepper.value, self.stepper.rate, self.stepper.lcp.push, self.gap, self.drift,
                       self.slope, self.still_rate, self.size)
        if k > RATES and stiffness > 0.03:
            self.still_rate = &self.storage[5, 0]
            _damp(&self.rates[0, 0], k, 0.18 / (1 + 0.1 / stiffness ** 2), self.still_rate, self.size)
        self.mesh, self.old_mesh = self.old_mesh, self.mesh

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
        self.running[kink] = (2 * self.kink_loss * self.diffusion[kink]
                              / (self.gap[kink - 1] + self.gap[kink]) - self.volatility.now.cost)
        for i in range(kink - self.cells + 1):
            push[i] = push[self.size - 1 - i] = 1
        if not self.stepper.attempt(
                Row(self.gap, self.diffusion, self.drift, self.zeros, self.running, self.zeros), dt, theta):
            return False
        for side in range(2):
            self._read_boundary(side)
        return True

    cdef bint _lay_nodes(self) noexcept nogil:
        """Space the nodes and find their log-odds, narrowing a side that reaches absurdly far."""
        cdef Py_ssize_t side, j
        cdef bint fits
        for _ in range(MOST_ATTEMPTS):
            _space(&self.fraction[0], self.offset, self.kink, self.width[0], self.width[1])
            self.volatility.evaluate(self.offset, self.size, self.spread, self.cost)
            _accumulate(self.spread, self.offset, self.distance, self.kink)
            fits = True
            for side in range(2):
                j = self.kink
                while j > 1 and not self.distance[self._node(side, j)] < FARTHEST_LOG_ODDS:
                    j -= 1
                if j < self.kink:
                    self.width[side] *= (self.fraction[self._node(side, j)]
                                         / self.fraction[self._node(side, self.kink)])
                    fits = False
            if fits:
                return True
        return False

    cdef void _read_boundary(self, Py_ssize_t side) noexcept nogil:
        """Locate the edge of the contact set between nodes."""
        cdef int outward = 2 * side - 1
        cdef Py_ssize_t j = self.kink
        while j > 0 and self.stepper.lcp.push[self._node(side, j - 1)] > 0:
            j -= 1
        cdef Py_ssize_t node = self._node(side, j)
        cdef double cell = fabs(self.offset[node] - self.offset[node - outward if j else node + outward])
        cdef double sigma = sqrt(2 * self.diffusion[node]), beyond = 0
        if j == 0:  # Even the kink stops: the region is narrower than a cell.
            beyond = cell / 4
        elif j < self.kink:
            beyond = max(-0.75 * cell, min(self.stepper.edge(node, outward) / sigma, 0.75 * cell))
        self.found[side] = fabs(self.offset[node]) + beyond
        self.boundary[side] = self.distance[node] + beyond * self.spread[node]
        # By smooth fit a miss matters only in proportion to itself and to the cell, each measured
        # against the layer in which the gain departs from a parabola.
        cdef double miss = fabs(self.found[side] - self.width[side])
        cdef double per_layer = 1 / self.width[side] + self.spread[node]
        self.misfit[side] = miss * max(self.spread[node], 0.01 / self.width[side]) * (
            miss * per_layer + (cell * per_layer) ** 2 + 8 * (miss + cell) * fabs(self.drift[node]) / sigma)
        if not 0 < j < self.kink:
            self.misfit[side] = INFINITY
