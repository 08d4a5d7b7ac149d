"""Solvers of a tridiagonal complementarity problem other than projected SOR."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from _freeboundary.engine.lcp cimport Tridiagonal
from _freeboundary.numerics.interrupt cimport allow_interrupt

import numpy as np

# A node may change sides for ever if that moves it by less than this share of the largest.
cdef double ROUNDING = 1e-14


cdef class Howard(Tridiagonal):
    """Policy iteration."""

    cdef int solve(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        return self._iterate_policy(first, stop, False)


cdef class Inexact(Tridiagonal):
    """A solver whose answer is kept as it is, although a projected sweep would move it."""

    def __init__(self):
        super().__init__()
        self.exact = False

    cdef void _keep_trial(self) noexcept nogil:
        self._certify(0, self.size)
        memcpy(self.x, self.trial, self.size * sizeof(double))


cdef class Clamp(Inexact):
    """Solve as if there were no bounds, then clamp."""

    cdef int solve(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t i
        cdef double free
        for i in range(stop):  # A node with no room between its bounds is an end condition, and stays one.
            self.push[i] = self.lower[i] == self.upper[i]
        self._solve_free_runs(0, stop)
        for i in range(stop):
            self.ratio[i] = free = self.trial[i]
            self.trial[i] = min(max(free, self.lower[i]), self.upper[i])
        self._keep_trial()
        for i in range(stop):
            self.push[i] = self.x[i] - self.ratio[i]
        return True


cdef class Penalised(Inexact):
    """Newton's method on the rows with `weight` times each bound's violation added."""

    cdef double weight
    cdef Tridiagonal linear

    def __init__(self, double weight):
        super().__init__()
        self.weight, self.linear = weight, Tridiagonal()

    cdef int solve(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t i
        self.linear.resize(stop)
        memset(self.linear.push, 0, stop * sizeof(double))
        for _ in range(2 * stop + 2):  # As for policy iteration, which is the limit of a vast weight.
            for i in range(stop):
                self._penalise(i)
            self.linear._solve_free_runs(0, stop)
            self.direct_solves += 1
            memcpy(self.trial, self.linear.trial, stop * sizeof(double))
            memcpy(self.ratio, self.push, stop * sizeof(double))
            # A penalised node is beyond its bound just if its own row would take it there. That test keeps
            # its digits however large the weight is.
            self._keep_trial()
            if self._sides_stand():
                return True
            allow_interrupt(&self.unchecked, stop)
        return False

    cdef void _penalise(self, Py_ssize_t i) noexcept nogil:
        cdef double bound = self.lower[i] if self.push[i] > 0 else self.upper[i]
        cdef double share = 1 / (1 + self.weight) if self.push[i] and fabs(bound) < INFINITY else 1
        if self.lower[i] == self.upper[i]:  # An end condition.
            share = 0
        self.linear.left[i], self.linear.right[i] = share * self.left[i], share * self.right[i]
        self.linear.source[i] = share * self.source[i] + ((1 - share) * bound if share < 1 else 0)

    cdef bint _sides_stand(self) noexcept nogil:
        """Whether each node is on the side of its bounds that `ratio` has kept from before the solve."""
        cdef Py_ssize_t i
        cdef double before, now, largest = 0
        for i in range(self.size):
            largest = max(largest, fabs(self.x[i]))
        for i in range(self.size):
            before, now = self.ratio[i], self.push[i]
            if ((before > 0) != (now > 0) or (before < 0) != (now < 0)) and self.lower[i] < self.upper[i]:
                if fabs(self.source[i] + self.left[i] * self.x[i - 1] + self.right[i] * self.x[i + 1] + now
                        - self.x[i]) > ROUNDING * largest:
                    return False
        return True


cdef class Plugged(Inexact):
    """`function(left, right, source, lower, upper, start)` returns x."""

    cdef object function

    def __init__(self, function):
        super().__init__()
        self.function = function

    cdef int solve(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        with gil:
            self._call()
        self._keep_trial()
        return True

    cdef int _call(self) except -1:
        cdef const double[::1] x = self.function(
            self._copy(self.left), self._copy(self.right), self._copy(self.source), self._copy(self.lower),
            self._copy(self.upper), self._copy(self.x))
        memcpy(self.trial, &x[0], self.size * sizeof(double))
        return 0

    cdef _copy(self, double* numbers):
        return np.array(<double[:self.size]> numbers)
