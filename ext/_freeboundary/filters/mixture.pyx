"""The filter of a weighted sum of laws."""

from libc.math cimport INFINITY, fabs

from _freeboundary.filters.filter cimport Filter, Sides
from _freeboundary.numerics.logarithm cimport vector_log
from _freeboundary.numerics.simd cimport vector_exp, vectorised


cdef enum:
    BATCH = 72


cdef inline void _add(double* log_mass, double* mean, double first, double second,
                      double second_mean) noexcept nogil:
    cdef double top = max(first, second), gap = fabs(first - second)
    cdef double ratio = vector_exp(-gap) if gap < INFINITY else 0
    log_mass[0] = top + vector_log(1 + ratio)
    mean[0] = mean[0] + ratio * second_mean if first > second else second_mean + ratio * mean[0]
    mean[0] /= 1 + ratio


cdef vectorised _blend(Sides* out, double log_first, const Sides* other, double log_second,
                       int count) noexcept nogil:
    cdef int i
    for i in range(count):
        _add(&out[i].log_lower, &out[i].mean_lower, out[i].log_lower + log_first,
             other[i].log_lower + log_second, other[i].mean_lower)
        _add(&out[i].log_upper, &out[i].mean_upper, out[i].log_upper + log_first,
             other[i].log_upper + log_second, other[i].mean_upper)


cdef class SumFilter(Filter):
    """Two filters with the logs of their weights; a longer sum is a tree of these."""

    cdef Filter first, second
    cdef double log_first, log_second

    def __init__(self, Filter first not None, Filter second not None, double log_first, double log_second):
        self.first, self.second, self.log_first, self.log_second = first, second, log_first, log_second

    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil:
        cdef Sides other[BATCH]
        cdef int size
        self.first.fill(t, x, count, out)
        while count > 0:
            size = min(count, BATCH)
            self.second.fill(t, x, size, other)
            _blend(out, self.log_first, other, self.log_second, size)
            x, out, count = x + size, out + size, count - size
