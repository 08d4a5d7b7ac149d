"""Projected SOR for a tridiagonal complementarity problem whose rows are scaled to a unit diagonal."""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from _freeboundary.numerics.interrupt cimport allow_interrupt
from _freeboundary.numerics.simd cimport Input, Output, vectorised

import numpy as np

cdef double ROUNDING = 4e-15
# Sweeps end once the bound on each node's error is this small a part of the node's own terms.
cdef double ACCURACY = 1e-10
# Passes of the predictor after which it may be going round in circles.
cdef Py_ssize_t PATIENCE = 64
# If the predictor has failed on a matrix this many times slower than a Laplacian, sweeps would fail too.
cdef double SINGULAR = 10
cdef double NEGLIGIBLE = 1e-200


cdef vectorised _eliminate(
    Input left, Input right, Input source, Output ratio, double* x, Py_ssize_t first, Py_ssize_t last,
) noexcept nogil:
    """Solve rows first..last for x, given x[first - 1] and x[last + 1].

    The recurrences are bound by latency, so they run from both ends at once, and on determinants
    rather than pivots, which keeps the division out of the chain.
    """
    cdef Py_ssize_t i = first, j = last
    cdef double det_i = 1, carry_i = 0, sum_i = x[first - 1], inverse_i = 1
    cdef double det_j = 1, carry_j = 0, sum_j = x[last + 1], inverse_j = 1
    cdef double before, a, b
    while i <= j:
        before = det_i
        det_i -= left[i] * carry_i
        sum_i = source[i] * before + left[i] * sum_i
        carry_i, inverse_i = right[i] * before, 1 / det_i
        ratio[i], x[i] = carry_i * inverse_i, sum_i * inverse_i
        if i < j:
            before = det_j
            det_j -= right[j] * carry_j
            sum_j = source[j] * before + right[j] * sum_j
            carry_j, inverse_j = left[j] * before, 1 / det_j
            ratio[j], x[j] = carry_j * inverse_j, sum_j * inverse_j
            j -= 1
        i += 1
        if i % 64 == 0:  # Determinants shrink geometrically; rescale before they underflow.
            det_i, carry_i, sum_i, inverse_i = 1, carry_i * inverse_i, sum_i * inverse_i, 1
            det_j, carry_j, sum_j, inverse_j = 1, carry_j * inverse_j, sum_j * inverse_j, 1
    carry_j, sum_j = carry_j * inverse_j, sum_j * inverse_j
    a = (x[j] + ratio[j] * sum_j) / (1 - ratio[j] * carry_j)
    x[j] = b = a
    for j in range(j - 1, first - 1, -1):
        x[j] = a = x[j] + ratio[j] * a
        x[i] = b = x[i] + ratio[i] * b
        i += 1
    if i <= last:
        x[i] += ratio[i] * b


cdef vectorised _project(
    Input left, Input right, Input source, Input lower, Input upper, Input trial,
    Output x, Output push, Py_ssize_t first, Py_ssize_t stop, double accuracy, double noise,
    Py_ssize_t* moved, double* residual,
) noexcept nogil:
    """One projected sweep from `trial` to `x`; `moved` counts the nodes that it changed noticeably.

    A change is judged against the node's own terms, so that a tiny tail is solved as well as the bulk.
    `noise` is the rounding that spreads from the bulk, which excuses a little more.
    """
    cdef Py_ssize_t i, count = 0
    cdef double a, b, free, held, terms, move
    cdef int64_t bits, largest = 0  # Sizes compare as their bits do, and a maximum of integers vectorises.
    for i in range(first, stop):
        a, b = left[i] * trial[i - 1], right[i] * trial[i + 1]
        free = source[i] + a + b
        held = min(max(free, lower[i]), upper[i])
        x[i], push[i] = held, held - free
        terms = fabs(source[i]) + fabs(a) + fabs(b)
        move = fabs(held - trial[i])
        count += not move <= accuracy * terms + min(noise, 1e-9 * terms) + NEGLIGIBLE
        memcpy(&bits, &move, 8)
        largest = max(largest, bits)
    moved[0] = count
    bits = largest
    memcpy(residual, &bits, 8)


cdef vectorised _relax_colour(
    Input rows, Py_ssize_t width, Input other, Output x, Py_ssize_t count, double omega,
) noexcept nogil:
    """Over-relax the nodes of one colour; `rows` holds their left, right, source, lower and upper."""
    cdef Py_ssize_t i
    cdef double free
    for i in range(count):
        free = rows[2 * width + i] + rows[i] * other[i] + rows[width + i] * other[i + 1]
        x[i] = min(max(x[i] + omega * (free - x[i]), rows[3 * width + i]), rows[4 * width + i])


cdef inline bint _all_free(const double* push) noexcept nogil:
    """Whether eight nodes in a row are free, in one branch."""
    cdef uint64_t bits, seen = 0
    cdef int i
    for i in range(8):
        memcpy(&bits, push + i, 8)
        seen |= bits
    return seen == 0


cdef uint64_t _fingerprint(const double* push, Py_ssize_t size) noexcept nogil:
    cdef uint64_t total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total = 1_000_003 * total + <uint64_t> (push[i] > 0) + 2 * <uint64_t> (push[i] < 0)
    return total


cdef bint _only_ties_moved(
    const double* trial, const double* x, Py_ssize_t first, Py_ssize_t stop,
) noexcept nogil:
    """Whether a sweep changed next to nothing of the whole. Rounding can flip a tie's contact for ever."""
    cdef Py_ssize_t i
    cdef double change = 0, size = 0
    for i in range(first, stop):
        change, size = change + fabs(x[i] - trial[i]), max(size, fabs(x[i]))
    return change <= ACCURACY * size


cdef class Tridiagonal:
    """`omega` of 0 means that each solve chooses its own."""

    def __init__(self, double omega=0, bint predictor=True):
        self.omega, self.predictor, self.exact, self.storage = omega, predictor, True, Buffer()

    cdef int resize(self, Py_ssize_t size) except -1 nogil:
        """Make room for a problem of this size. If that is a new size, everything is cleared."""
        cdef Py_ssize_t width = size + 24
        if size == self.size:
            return 0
        cdef double* rows = <double*> self.storage.reserve(15 * width * sizeof(double)) + 1
        memset(rows - 1, 0, 9 * width * sizeof(double))
        self.size, self.left, self.right, self.source = size, rows, rows + width, rows + 2 * width
        self.lower, self.upper, self.x = rows + 3 * width, rows + 4 * width, rows + 5 * width
        self.push, self.trial, self.ratio = rows + 6 * width, rows + 7 * width, rows + 8 * width
        self.colours = rows + 9 * width
        return 0

    cdef int solve(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        """Solve these rows, and return whether that converged."""
        cdef bint predicted = self.predictor and self._iterate_policy(first, stop, True)
        return (predicted and not self.omega) or self._relax(first, stop) or predicted

    cdef Py_ssize_t _certify(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Sweep once from `trial`, which gives the contact set. Return how many nodes moved."""
        cdef Py_ssize_t moved
        _project(self.left, self.right, self.source, self.lower, self.upper, self.trial,
                 self.x, self.push, first, stop, 25 * ROUNDING, 0, &moved, &self.residual)
        self.sweeps += 1
        return moved

    cdef int _iterate_policy(self, Py_ssize_t first, Py_ssize_t stop, bint hastened) except -1 nogil:
        """Solve directly on the contact set and correct it, until it stands. Return whether it came to."""
        cdef uint64_t before, contact = 0
        cdef Py_ssize_t attempt
        # On an M-matrix each pass corrects the contact set by a node or more, at each of the two bounds.
        for attempt in range((1 if hastened else 2) * (stop - first) + 2):
            if hastened and attempt > 1:
                self._release(first, stop, 1)
                self._release(stop - 1, first - 1, -1)
            self._solve_free_runs(first, stop)
            if not self._certify(first, stop) or (
                    attempt > PATIENCE and _only_ties_moved(self.trial, self.x, first, stop)):
                return True
            # If the contact set stands, only the rounding of an ill-conditioned solve has moved.
            before, contact = contact, _fingerprint(self.push + first, stop - first)
            if attempt and contact == before:
                return True
            allow_interrupt(&self.unchecked, stop - first)
        return False

    cdef void _solve_free_runs(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Set `trial` to the bounds on the predicted contact set, and solve exactly between."""
        cdef Py_ssize_t i = first, start
        cdef double* push = self.push
        cdef double* trial = self.trial
        while i < stop:
            start = i
            while i + 8 < stop and _all_free(push + i):
                i += 8
            while i < stop and push[i] == 0:
                i += 1
            if i < stop:
                trial[i] = self.upper[i] if push[i] < 0 else self.lower[i]
            if start < i:
                _eliminate(self.left, self.right, self.source, self.ratio, trial, start, i - 1)
            i += 1
        self.direct_solves += 1

    cdef void _release(self, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t step) noexcept nogil:
        """Grow each free run in one direction for as long as the next contact node would let go.

        A sweep frees only one node at each edge, which would make a poor prediction cost O(n^2).
        """
        cdef double* behind = self.left if step > 0 else self.right
        cdef double* ahead = self.right if step > 0 else self.left
        cdef double ratio = 0, partial = self.x[first - step], pivot, free
        cdef Py_ssize_t i = first
        while i != stop:
            if self.push[i] != 0:
                free = (self.source[i] + behind[i] * (partial + ratio * self.x[i])
                        + ahead[i] * self.x[i + step])
                if (self.x[i] - free) * self.push[i] < 0:
                    self.push[i] = 0
            if self.push[i] != 0:
                ratio, partial = 0, self.x[i]
            else:
                pivot = 1 / (1 - behind[i] * ratio)
                ratio, partial = ahead[i] * pivot, (self.source[i] + behind[i] * partial) * pivot
            i += step

    cdef double _amplification(self, Py_ssize_t first, Py_ssize_t stop, bint balanced) noexcept nogil:
        """The max-norm of the inverse comparison matrix: error <= this times a plain sweep's update.

        If `balanced`, that of the symmetric matrix with the same eigenvalues.
        """
        cdef Py_ssize_t i
        cdef double left, right = 0, pivot, ratio = 0, z = 0, largest = 1
        for i in range(first, stop):
            left = right if balanced else fabs(self.left[i])
            right = sqrt(fabs(self.right[i] * self.left[i + 1])) if balanced else fabs(self.right[i])
            pivot = 1 - left * ratio
            if not pivot > 0:
                return INFINITY
            self.ratio[i] = ratio = right / pivot
            self.trial[i] = z = (1 + left * z) / pivot
        z = 0
        for i in range(stop - 1, first - 1, -1):
            z = self.trial[i] + self.ratio[i] * z
            largest = max(largest, z)
        return largest

    cdef int _relax(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        """Sweep until the bound on the error is met."""
        cdef double amplification = self._amplification(first, stop, False)
        if amplification == INFINITY:
            return False
        # Jacobi's spectral radius is at most 1 - 1/slowness, and Young's formula gives the best omega.
        cdef double slowness = self._amplification(first, stop, True)
        if self.predictor and slowness > SINGULAR * self.size * self.size:
            return False
        cdef double best = 2 / (1 + sqrt(1 - (1 - 1 / slowness) ** 2)), omega = self.omega or best
        self._pack(first, stop)
        while not self._sweep(first, stop, omega, ACCURACY / amplification,
                              1 / (2 - omega) if omega >= best else slowness * (2 - omega) / omega):
            # Where drift dominates, a large omega amplifies rounding beyond the bound.
            if omega < 1.01:
                return False
            omega = (1 + omega) / 2
        return True

    cdef void _pack(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Copy the red and the black rows into contiguous arrays, which is what lets sweeps vectorise."""
        cdef Py_ssize_t count = stop - first, width = count // 2 + 3, i
        cdef double* row
        # Each colour's x is shifted by one, which leaves room for the fixed neighbours at both ends.
        for i in range(-1, count + 1):
            row = self.colours + 6 * width * (i & 1) + (i >> 1)
            row[5 * width + 1] = self.x[first + i]
            if 0 <= i < count:
                row[0], row[width] = self.left[first + i], self.right[first + i]
                row[2 * width], row[3 * width] = self.source[first + i], self.lower[first + i]
                row[4 * width] = self.upper[first + i]

    cdef int _sweep(self, Py_ssize_t first, Py_ssize_t stop, double omega, double accuracy,
                    double decay) except -1 nogil:
        """Red-black sweeps until they converge or stall; the error falls by e in `decay` of them."""
        cdef Py_ssize_t count = stop - first, width = count // 2 + 3, batch = 2 + <int> min(decay, 1000.0)
        cdef Py_ssize_t i, moved, fewest = count + 1, stalled = 0
        cdef double* black_rows = self.colours + 6 * width
        cdef double* red = self.colours + 5 * width + 1
        cdef double* black = black_rows + 5 * width + 1
        cdef double largest
        accuracy = max(accuracy, ROUNDING / (2 - omega))
        while stalled < 80 * decay + count:
            for _ in range(batch):
                _relax_colour(self.colours, width, black - 1, red, (count + 1) // 2, omega)
                _relax_colour(black_rows, width, red, black, count // 2, omega)
            largest = 0
            for i in range(count):
                self.trial[first + i] = (black if i & 1 else red)[i >> 1]
                largest = max(largest, fabs(self.trial[first + i]))
            _project(self.left, self.right, self.source, self.lower, self.upper, self.trial,
                     self.x, self.push, first, stop, accuracy, ROUNDING * largest, &moved, &self.residual)
            self.sweeps += batch + 1
            if not moved:
                return True
            stalled = 0 if moved < fewest else stalled + batch
            fewest = min(fewest, moved)
            allow_interrupt(&self.unchecked, batch * count // 8)
        return False

    def solve_arrays(self, const double[::1] left, const double[::1] right, const double[::1] source,
                     const double[::1] lower, const double[::1] upper, const double[::1] start):
        """Solve one problem from the first guess `start`; return x and whether it converged."""
        cdef double[::1] x = np.empty(start.shape[0])
        cdef Py_ssize_t i
        cdef bint converged
        with nogil:
            self.resize(x.shape[0])
            for i in range(self.size):
                self.left[i], self.right[i], self.source[i] = left[i], right[i], source[i]
                self.lower[i], self.upper[i], self.x[i] = lower[i], upper[i], start[i]
                # A first guess that rests on a bound predicts contact there.
                self.push[i] = <int> (start[i] <= lower[i]) - <int> (start[i] >= upper[i])
            converged = self.solve(0, self.size)
            memcpy(&x[0], self.x, self.size * sizeof(double))
        return x.base, converged
