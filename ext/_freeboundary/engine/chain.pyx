"""An equation that has been differenced on fixed nodes. Backwards in time, the value at node i has the rate

    down·(v[i-1] - v[i]) + up·(v[i+1] - v[i]) - discount·v[i] + source,      lower <= v[i] <= upper.

Those are its six terms.
"""

cimport cython
from libc.math cimport INFINITY

from _freeboundary.numerics.chebyshev cimport clenshaw
from _freeboundary.numerics.simd cimport Input, Output, vectorised


cdef vectorised _add(Input mode, double amount, bint afresh, Output term, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        term[i] = amount * mode[i] + (0.0 if afresh else term[i])


@cython.final
cdef class Chain(Equation):
    """`slab_at(t)` gives the terms over some times that include t. `arrive(values)`, if it is given, turns
    the values after this equation's time into those before, in place."""

    def __init__(self, slab_at, arrive=None, bint connected=False):
        self.slab_at, self.arrive, self.connected = slab_at, arrive, connected
        self.earliest, self.latest = INFINITY, -INFINITY

    cdef int move_to(self, double t) except -1 nogil:
        self.t = t
        if not self.earliest <= t <= self.latest:
            with gil:
                self._load(t)
        return 0

    cdef int _load(self, double t) except -1:
        self.earliest, self.latest, self.terms, self.moving, self.series, self.modes = self.slab_at(t)
        return 0

    cdef void evaluate(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Bring `terms` to the time in hand at these nodes."""
        cdef Py_ssize_t k, mode
        cdef double amount
        for k in range(self.moving.shape[0]):
            for mode in range(self.modes.shape[1]):
                clenshaw(&self.series[k, mode, 0], self.series.shape[2] - 1, self.earliest, self.latest,
                         &self.t, 1, &amount)
                _add(&self.modes[k, mode, first], amount, mode == 0, &self.terms[self.moving[k], first],
                     stop - first)
