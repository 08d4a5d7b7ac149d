"""The filter of a normal prior, in closed form."""

from libc.math cimport M_PI, fabs, log, sqrt

from _freeboundary.filters.filter cimport Filter, Sides
from _freeboundary.numerics.logarithm cimport vector_log
from _freeboundary.numerics.simd cimport Input, vector_exp, vectorised

import numpy as np
from scipy.special import erfcx

from _freeboundary.numerics import chebyshev


# Mills' ratio is 1/(u + h) with h = 1/(u + k). For a standard normal less u, given that it is positive,
# h is the mean and k the second moment over the first. Starting from k, neither suffers any cancellation.
cdef enum:
    PIECES = 64
    TERMS = 8
    BATCH = 128

cdef double PIVOT = 3, LOG_ROOT_TWO_PI = log(2 * M_PI) / 2
cdef double[:, ::1] TABLE = _tabulate()


cdef _tabulate():
    """Polynomials for k/w on equal pieces of w = PIVOT/(PIVOT + u), and one more for the end, w = 1."""
    nodes = (1 + chebyshev.points(TERMS - 1, ends=False)) / 2
    w = (np.arange(PIECES + 1) + nodes[:, None]) / PIECES
    u = PIVOT / w - PIVOT
    direct = 1 / (sqrt(2 / M_PI) / erfcx(u[u < 2] / sqrt(2)) - u[u < 2]) - u[u < 2]
    k, far = np.zeros_like(u), np.maximum(u, 2)
    for depth in range(150, 1, -1):
        k = depth / (far + k)
    k[u < 2] = direct
    return np.linalg.solve(np.vander(nodes, increasing=True), k / w).T.copy()


cdef inline double _fraction_tail(double u) noexcept nogil:
    cdef double w = PIVOT / (PIVOT + u)
    cdef int piece = <int> (w * PIECES) if w > 0 else 0
    cdef double y = w * PIECES - piece, y2 = y * y
    cdef const double* c = &TABLE[piece, 0]
    cdef double high = c[4] + y * c[5] + y2 * (c[6] + y * c[7])
    return w * (c[0] + y * c[1] + y2 * (c[2] + y * c[3]) + y2 * y2 * high)


cdef vectorised _fill(double mean, double prior_sd, bint weighted, double t, Input x, int count,
                      Sides* out) noexcept nogil:
    """The major side holds the posterior's mode, which is u of its standard deviations from 0."""
    cdef double z[BATCH]
    cdef double k[BATCH]
    cdef double shrink = 1 / (1 + prior_sd * prior_sd * t), root = sqrt(shrink), sd = prior_sd * root
    cdef double start = mean / prior_sd, edge = -start * start / 2 - LOG_ROOT_TWO_PI
    cdef double u, bell, major, minor, major_mean, minor_mean
    cdef int i
    for i in range(count):
        z[i] = min(max((start + prior_sd * x[i]) * root, -1e100), 1e100)
        k[i] = _fraction_tail(fabs(z[i]))
    for i in range(count):
        u = fabs(z[i])
        bell = vector_exp(-u * u / 2 - LOG_ROOT_TWO_PI)
        minor_mean = 1 / (u + k[i])
        minor = 1 / (u + minor_mean)
        major = 1 - bell * minor
        major_mean = u + bell / major
        major = vector_log(root * major * (major_mean * sd if weighted else 1))
        minor = vector_log(root * minor * (minor_mean * sd if weighted else 1)) + edge
        major += shrink * (mean * (x[i] - mean * t / 2) + (prior_sd * x[i]) * (prior_sd * x[i]) / 2)
        major_mean = sd * (u + 1 / major_mean if weighted else major_mean)
        minor_mean = sd * (k[i] if weighted else minor_mean)
        out[i].log_lower, out[i].log_upper = major if z[i] < 0 else minor, major if z[i] > 0 else minor
        out[i].mean_lower = -(major_mean if z[i] < 0 else minor_mean)
        out[i].mean_upper = major_mean if z[i] > 0 else minor_mean


cdef class NormalFilter(Filter):
    """A normal law, times |b| if `weighted`."""

    cdef double mean, sd
    cdef bint weighted

    def __init__(self, double mean, double sd, bint weighted):
        self.mean, self.sd, self.weighted = mean, sd, weighted

    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil:
        while count > 0:
            _fill(self.mean, self.sd, self.weighted, t, x, min(count, BATCH), out)
            x, out, count = x + BATCH, out + BATCH, count - BATCH
