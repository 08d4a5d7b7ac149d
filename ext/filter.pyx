"""The posterior of the drift given (t, x), in standard units: all that a solver knows of a prior."""

from libc.math cimport INFINITY, NAN, fabs, isfinite

import numpy as np


cdef class Filter:
    """Immutable, so that threads can share one. A subclass supplies `fill`."""

    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil:
        """Write the filter at each (t, x[i]) to out[i]."""
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = Sides(NAN, NAN, NAN, NAN)

    cdef double invert(self, double t, double log_odds, double guess, Sides* out) noexcept nogil:
        """Return the x with these log-odds, and leave the filter there in `out`."""
        cdef double low = -INFINITY, high = INFINITY, x = guess, miss, step
        for _ in range(200):
            self.fill(t, &x, 1, out)
            miss = out.log_upper - out.log_lower - log_odds
            step = miss / (out.mean_upper - out.mean_lower)
            if fabs(miss) < 1e-12 or fabs(step) < 1e-15 * fabs(x):
                return x - step
            if miss > 0:
                high = x
            else:
                low = x
            x -= step
            if not low < x < high and isfinite(high - low):
                x = (low + high) / 2
        return x

    def sides(self, const double[::1] t, const double[::1] x):
        """Rows of log F-, log F+, m- and m+, one for each (t[i], x[i])."""
        cdef double[:, ::1] out = np.empty((x.shape[0], 4))
        cdef Py_ssize_t i
        with nogil:
            for i in range(x.shape[0]):
                self.fill(t[i], &x[i], 1, <Sides*> &out[i, 0])
        return out.base

    def signal(self, const double[::1] t, const double[::1] log_odds):
        """The x at which the log-odds at t[i] are log_odds[i]."""
        cdef double[::1] x = np.empty(t.shape[0])
        cdef Sides sides
        cdef Py_ssize_t i
        with nogil:
            for i in range(t.shape[0]):
                x[i] = self.invert(t[i], log_odds[i], 0, &sides)
        return x.base
