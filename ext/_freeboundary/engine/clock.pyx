"""The time steps of `Clock`, which a solve asks for on every level."""

from libc.math cimport expm1, log, log1p, pow

import numpy as np


def graded_steps(const double[::1] done, double span, double grading, double start, double scale):
    """Rows of t, dt and phase for steps that end at the fractions done[1:] of the way."""
    cdef Py_ssize_t count = done.shape[0] - 1, k
    cdef double[:, ::1] steps = np.empty((3, count))
    cdef double bend = 1 + span / 2, reach = expm1(grading * log1p(span / bend)), y = 0, before
    for k in range(count):
        before, y = y, bend * expm1(log1p(reach * pow(done[k + 1], grading)) / grading)
        if k == count - 1:
            y = span
        steps[0, k] = start + (start + scale) * expm1(span - y)
        steps[1, k] = (steps[0, k] + scale) * expm1(y - before)
        steps[2, k] = log(expm1(y))
    return np.asarray(steps)
