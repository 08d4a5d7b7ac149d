"""The filter of a normal prior, in closed form."""

from libc.math cimport M_PI, fabs, log, sqrt

from freeboundary._ext.filter cimport Filter, Sides
from freeboundary._ext.simd cimport vector_exp

import numpy as np
from scipy.special import erfcx


# Mills' ratio is 1/(u + h) with h = 1/(u + k). For a standard normal less u, given that it is positive,
# h is the mean and k the second moment over the first. Starting from k, neither suffers any cancellation.
cdef enum:
    PIECES = 64
    TERMS = 8

cdef double PIVOT = 3, LOG_ROOT_TWO_PI = log(2 * M_PI) / 2
cdef double[:, ::1] TABLE = _tabulate()


cdef _tabulate():
    """Polynomials for k/w on equal pieces of w = PIVOT/(PIVOT + u), and one more for the end, w = 1."""
    nodes = (1 + np.polynomial.chebyshev.chebpts1(TERMS)) / 2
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
    return w * (c[0] + y * c[1] + y2 * (c[2] + y * c[3]) + y2 * y2 * (c[4] + y * c[5] + y2 * (c[6] + y * c[7])))


cdef class NormalFilter(Filter):
    """A normal law, times |b| if `weighted`."""

    cdef double mean, sd
    cdef bint weighted

    def __init__(self, double mean, double sd, bint weighted):
        self.mean, self.sd, self.weighted = mean, sd, weighted

    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil:
        cdef double variance = self.sd * self.sd, shrink = 1 / (1 + variance * t)
        cdef double root = sqrt(shrink), sd = self.sd * root, start = self.mean / self.sd
        cdef double edge = -start * start / 2 - LOG_ROOT_TWO_PI
        cdef double z, u, k, h, mills, bell, major, minor, major_mean, minor_mean, log_major, log_minor
        cdef Py_ssize_t i
        for i in range(count):
            z = (start + self.sd * x[i]) * root
            u = fabs(z)
            k = _fraction_tail(u)
            h = 1 / (u + k)
            mills = (u + k) / (u * (u + k) + 1)
            bell = vector_exp(-u * u / 2 - LOG_ROOT_TWO_PI)
            major, minor = 1 - bell * mills, mills
            major_mean, minor_mean = u + bell / major, h
            if self.weighted:
                major, minor = major * major_mean * sd, minor * minor_mean * sd
                major_mean, minor_mean = u + 1 / major_mean, k
            log_minor = edge + log(root * minor)
            log_major = shrink * (self.mean * (x[i] - self.mean * t / 2) + variance * x[i] * x[i] / 2)
            log_major += log(root * major)
            if z > 0:
                out[i] = Sides(log_minor, log_major, -sd * minor_mean, sd * major_mean)
            elif z < 0:
                out[i] = Sides(log_major, log_minor, -sd * major_mean, sd * minor_mean)
            else:
                out[i] = Sides(log_minor, log_minor, -sd * minor_mean, sd * minor_mean)
