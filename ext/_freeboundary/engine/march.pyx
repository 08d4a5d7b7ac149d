"""Drives the stepper through coefficients that are given as arrays, and records each time level."""

from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.string cimport memchr, memcpy

from _freeboundary.numerics.cells cimport cell_of
from _freeboundary.numerics.simd cimport Input, Output, vectorised
from _freeboundary.engine.stepper cimport Row, Stepper, implicit_weight, monotone

import numpy as np

cdef double ROUNDING = 1e-14

cdef enum:
    GAP, DIFFUSION, DRIFT, DISCOUNT, RUNNING, OBSTACLE, SHARPENED, FIELDS

cdef enum:
    FOLLOWED = 8


cdef bint _load(const double[:, ::1] field, Py_ssize_t k, double* row, Py_ssize_t size) noexcept nogil:
    """Unpack step k of a field whose axes may have length 1. Return whether that changed the row."""
    cdef Py_ssize_t i
    cdef double constant
    if k >= field.shape[0]:
        return False
    if field.shape[1] == size:
        memcpy(row, &field[k, 0], size * sizeof(double))
    else:
        constant = field[k, 0]
        for i in range(size):
            row[i] = constant
    return True


cdef vectorised _find_touching(
    Input change, Input lower, Input obstacle, unsigned char* touching, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        touching[i] = change[i] - lower[i] <= ROUNDING * fabs(obstacle[i])


cdef vectorised _find_swamped(
    Input gap, Input diffusion, Input drift, Output added, Py_ssize_t size, Py_ssize_t* count,
) noexcept nogil:
    """The diffusion that the stepper adds to stay monotone, and at how many nodes it does."""
    cdef Py_ssize_t i, swamped = 0
    for i in range(2, size - 2):
        added[i] = monotone(diffusion[i], drift[i], gap[i - 1], gap[i]) / 2 - diffusion[i]
        swamped += added[i] > 0
    count[0] = swamped


cdef inline double _curvature(const double* gap, const double* f, Py_ssize_t i) noexcept nogil:
    return 2 * ((f[i + 1] - f[i]) / gap[i] - (f[i] - f[i - 1]) / gap[i - 1]) / (gap[i - 1] + gap[i])


cdef inline Py_ssize_t _next(
    const unsigned char* flags, int wanted, Py_ssize_t first, Py_ssize_t size,
) noexcept nogil:
    cdef const unsigned char* found = <const unsigned char*> memchr(flags + first, wanted, size - first)
    return size if found == NULL else found - flags


cdef inline Py_ssize_t _nearest(const double* x, Py_ssize_t size, double at) noexcept nogil:
    cdef Py_ssize_t cell = cell_of(x, size, at)
    return cell + (2 * at > x[cell] + x[cell + 1])


cdef class March(Stepper):
    """Records `rows` time levels, from the last to the first: each restart, and every `stride`-th step.

    `corners` marks the nodes on kinks and jumps of the obstacle. `nodes` has a row for each level if they
    are `moving`. A row of `edges` lists the ends of the stopping set's intervals and is padded with NaN.
    An interval that runs to an end of the mesh has an infinite end there.
    """

    cdef double[::1] times, added
    cdef double[:, ::1] nodes, values, edges, fields
    cdef unsigned char[:, ::1] contact
    cdef const unsigned char[::1] corners
    cdef double[FOLLOWED] previous
    cdef Py_ssize_t slot, stride, swamped, previous_count
    cdef bint implicit

    def __init__(self, double omega, bint predictor, open_ends, corners, Py_ssize_t rows, Py_ssize_t stride,
                 bint moving, bint implicit):
        cdef Py_ssize_t size = len(corners)
        self.added = np.zeros(size)
        Stepper.__init__(self, self.added.base, omega, predictor, open_ends)
        self.corners, self.slot, self.stride, self.implicit = corners, rows, stride, implicit
        self.times, self.nodes = np.empty(rows), np.empty((rows if moving else 1, size))
        self.values, self.contact = np.empty((rows, size)), np.empty((rows, size), np.uint8)
        self.edges, self.fields = np.empty((rows, 4)), np.empty((<int> FIELDS, size))

    def levels(self):
        """The times, nodes, values, edges and contact sets."""
        contact = self.contact.base.view(bool)
        return self.times.base, self.nodes.base, self.values.base, self.edges.base, contact

    def restart(self, double t, const double[:, ::1] nodes, const double[:, ::1] obstacle):
        """Raise the value to `obstacle`, record it, and go on with the damped first steps."""
        cdef Py_ssize_t i
        self.slot -= 1
        _load(obstacle, 0, &self.storage[2, 0], self.size)
        for i in range(self.size):
            self.contact[self.slot, i] = not self.steps or self.storage[2, i] >= self.value[i]
            if self.contact[self.slot, i]:
                self.value[i] = self.storage[2, i]
        self._record(t, &nodes[0, 0])
        self.steps = self.previous_count = 0

    cdef void _record(self, double t, const double* x) noexcept nogil:
        self.times[self.slot] = t
        memcpy(&self.values[self.slot, 0], self.value, self.size * sizeof(double))
        if self.nodes.shape[0] > 1 or not self.steps:
            memcpy(&self.nodes[self.slot % self.nodes.shape[0], 0], x, self.size * sizeof(double))

    def advance(self, const double[::1] t, const double[::1] dt, const double[:, ::1] nodes,
                const double[:, ::1] volatility, const double[:, ::1] drift, const double[:, ::1] discount,
                const double[:, ::1] running, const double[:, ::1] obstacle):
        """Take the steps `dt` back to the times `t`. Return whether every step had a solution.

        The other arrays have a row for each time, and any of their axes may have length 1.
        """
        cdef Py_ssize_t size = self.size, k, i, found
        cdef double[:, ::1] fields = self.fields
        cdef const double* x = NULL
        cdef bint changed, solved = True
        cdef Row row
        row.gap, row.diffusion, row.drift = &fields[GAP, 0], &fields[DIFFUSION, 0], &fields[DRIFT, 0]
        row.discount, row.obstacle = &fields[DISCOUNT, 0], &fields[OBSTACLE, 0]
        with nogil:
            for k in range(dt.shape[0]):
                changed = _load(drift, k, <double*> row.drift, size)
                if k < nodes.shape[0]:
                    changed, x = True, &nodes[k, 0]
                    for i in range(size - 1):
                        fields[GAP, i] = x[i + 1] - x[i]
                if _load(volatility, k, <double*> row.diffusion, size):
                    changed = True
                    for i in range(size):
                        fields[DIFFUSION, i] *= fields[DIFFUSION, i] / 2
                if changed:
                    _find_swamped(row.gap, row.diffusion, row.drift, &self.added[0], size, &self.swamped)
                _load(discount, k, <double*> row.discount, size)
                _load(running, k, &fields[RUNNING, 0], size)
                _load(obstacle, k, <double*> row.obstacle, size)
                row.running = self._sharpened(row) if self.swamped else &fields[RUNNING, 0]
                solved = self.attempt(row, dt[k], 1.0 if self.implicit else implicit_weight(self.steps))
                if not solved:
                    break
                self.slot -= self.steps % self.stride == 0
                found = self._record_contact(x)
                self.accept()
                self._record(t[k], x)
                if self.steps == 1:  # The restart's own level takes the stopping set just before it.
                    memcpy(&self.edges[self.slot + 1, 0], &self.edges[self.slot, 0],
                           self.edges.shape[1] * sizeof(double))
                if nodes.shape[0] == 1 and not self.implicit:
                    self._predict(x, &self.edges[self.slot, 0], found)
        return solved

    cdef const double* _sharpened(self, Row row) noexcept nogil:
        """The running term less the added diffusion, as far as the minmod limiter allows.

        This restores second order where the value is smooth, and makes no new wiggle where it is not.
        """
        cdef Py_ssize_t i
        cdef double here, upwind
        cdef double* running = &self.fields[SHARPENED, 0]
        memcpy(running, &self.fields[RUNNING, 0], self.size * sizeof(double))
        for i in range(2, self.size - 2):
            if self.added[i] > 0:
                here = _curvature(row.gap, self.value, i)
                upwind = _curvature(row.gap, self.value, i + 1 if row.drift[i] > 0 else i - 1)
                if here * upwind > 0:
                    running[i] -= self.added[i] * (here if fabs(here) < fabs(upwind) else upwind)
        return running

    cdef Py_ssize_t _record_contact(self, const double* x) except -1 nogil:
        """Record the runs of nodes that touch the obstacle, but not those that are mere ties throughout.

        Return the number of their edges.
        """
        cdef Py_ssize_t size = self.size, slot = self.slot, first, stop = 0, found = 0, i
        cdef unsigned char* contact = &self.contact[slot, 0]
        cdef double low, high
        _find_touching(self.lcp.x, self.lcp.lower, self.row.obstacle, contact, size)
        while True:
            first = _next(contact, 1, stop, size)
            if first == size:
                break
            stop = _next(contact, 0, first, size)
            if not self._waiting_loses(x, max(first, 1), min(stop, size - 1)):
                for i in range(first, stop):
                    contact[i] = False
                continue
            low = x[first] - self._fit_edge(first, -1) if first else -INFINITY
            high = x[stop - 1] + self._fit_edge(stop - 1, 1) if stop < size else INFINITY
            if found == self.edges.shape[1]:
                with gil:
                    self.edges = np.hstack([self.edges, self.edges.base * NAN])
            self.edges[slot, found], self.edges[slot, found + 1] = min(low, high), max(low, high)
            found += 2
        for i in range(found, self.edges.shape[1]):
            self.edges[slot, i] = NAN
        return found

    cdef void _predict(self, const double* x, const double* edges, Py_ssize_t count) noexcept nogil:
        """Move each edge of the contact set on by as much again, as the next step's first guess."""
        cdef Py_ssize_t j, i, low, high
        cdef double move, target
        cdef double* push = self.lcp.push
        for j in range(min(count, <Py_ssize_t> FOLLOWED)):
            move, self.previous[j] = edges[j] - self.previous[j], edges[j]
            if count == self.previous_count and fabs(move) < INFINITY:
                target = edges[j] + move
                low, high = _nearest(x, self.size, edges[j]), _nearest(x, self.size, target)
                for i in range(max(min(low, high) + j % 2, 1), min(max(low, high) + j % 2, self.size - 1)):
                    push[i] = (move > 0) == j % 2
        self.previous_count = count

    cdef bint _waiting_loses(self, const double* x, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Whether, at any of these nodes, the obstacle's own drift is negative beyond rounding."""
        cdef Row row = self.row
        cdef const double* g = row.obstacle
        cdef Py_ssize_t i
        cdef double slope, gain, width
        for i in range(first, stop):
            if self.lcp.push[i] > 0:
                width = row.gap[i - 1] + row.gap[i]
                slope = (g[i + 1] - g[i - 1]) / width
                gain = (row.diffusion[i] * _curvature(row.gap, g, i) + row.drift[i] * slope + row.running[i]
                        - row.discount[i] * g[i] + (self.storage[2, i] - g[i]) / self.dt)
                if gain < -ROUNDING * (fabs(g[i]) + fabs(x[i] * slope)) * (
                        row.diffusion[i] / (row.gap[i - 1] * row.gap[i]) + fabs(row.drift[i]) / width):
                    return True
        return False

    cdef double _fit_edge(self, Py_ssize_t node, int outward) noexcept nogil:
        """How far the free boundary lies beyond a contact node; also make its free neighbour see it there.

        The neighbour should see the value's smooth continuation at the node, which is above the obstacle.
        Without this, the value has an O(h^2) error that jumps about with the boundary's place in its cell.
        """
        cdef Py_ssize_t free = node + outward
        if self.corners[node] or not self.lcp.push[node] > 0 or not 0 < node < self.size - 1:
            return 0
        cdef double inner = self.row.gap[min(node, free)], outer = self.row.gap[min(node, node - outward)]
        cdef double within = min(self.edge(node, -outward) + (outer - inner) / 2, outer)
        cdef double excess = self.lcp.x[free] - self.lcp.lower[free]
        cdef double pull = self.lcp.left[free] if outward > 0 else self.lcp.right[free]
        cdef double* source = self.lcp.source
        if within + inner / 2 > 1e-9 * inner and 0 < free < self.size - 1 and not self.added[free] > 0:
            source[free] += pull * excess * within * within / (inner * (2 * within + inner))
            self._solve_again(free, outward)
        return -within

    cdef void _solve_again(self, Py_ssize_t free, int outward) noexcept nogil:
        """Solve the free nodes from `free` onwards, as far as a change there is felt."""
        cdef Py_ssize_t far = free, first, stop
        cdef double decay = 0, coupling
        cdef double* x = self.lcp.x
        cdef double* trial = self.lcp.trial
        while decay < 6 and 0 < far < self.size - 1:
            coupling = self.lcp.left[far] + self.lcp.right[far]
            decay += 8 * sqrt(max(2 / coupling - 2, 0.0))
            far += 8 * outward
        first = max(min(free, far), <Py_ssize_t> (not self.open_ends[0]))
        stop = min(max(free, far) + 1, self.size - (not self.open_ends[1]))
        trial[first - 1], trial[stop] = x[first - 1], x[stop]
        self.lcp._solve_free_runs(first, stop)
        memcpy(x + first, trial + first, (stop - first) * sizeof(double))
