"""The filter of a law with a few atoms, as a plain sum."""

from libc.math cimport INFINITY, exp, log

from freeboundary._ext.filter cimport Filter, Sides

import numpy as np


cdef void _side(const double[::1] b, const double[::1] log_weight, double t, double x, double* log_mass,
                double* mean) noexcept nogil:
    cdef double top = -INFINITY, total = 0, moment = 0, term
    cdef Py_ssize_t j
    for j in range(b.shape[0]):
        top = max(top, log_weight[j] + b[j] * (x - b[j] * t / 2))
    for j in range(b.shape[0]):
        term = exp(log_weight[j] + b[j] * (x - b[j] * t / 2) - top)
        total += term
        moment += term * b[j]
    log_mass[0] = top + log(total)
    mean[0] = moment / total if total else 0


cdef class AtomFilter(Filter):
    cdef const double[::1] lower, log_lower, upper, log_upper

    def __init__(self, lower, log_lower, upper, log_upper):
        self.lower, self.log_lower, self.upper, self.log_upper = lower, log_lower, upper, log_upper

    def __reduce__(self):
        return AtomFilter, tuple(map(np.asarray, (self.lower, self.log_lower, self.upper, self.log_upper)))

    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            _side(self.lower, self.log_lower, t, x[i], &out[i].log_lower, &out[i].mean_lower)
            _side(self.upper, self.log_upper, t, x[i], &out[i].log_upper, &out[i].mean_upper)
