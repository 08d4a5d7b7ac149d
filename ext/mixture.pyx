"""The filter of a weighted sum of laws."""

from libc.math cimport INFINITY, exp, log

from freeboundary._ext.filter cimport Filter, Sides


cdef enum:
    BATCH = 64


cdef inline void _add(double* log_mass, double* mean, double other_log_mass, double other_mean) noexcept nogil:
    cdef double ratio
    if other_log_mass > log_mass[0]:
        log_mass[0], other_log_mass = other_log_mass, log_mass[0]
        mean[0], other_mean = other_mean, mean[0]
    if other_log_mass > -INFINITY:
        ratio = exp(other_log_mass - log_mass[0])
        log_mass[0] += log(1 + ratio)
        mean[0] = (mean[0] + ratio * other_mean) / (1 + ratio)


cdef class SumFilter(Filter):
    """Two filters with the logs of their weights; a longer sum is a tree of these."""

    cdef Filter first, second
    cdef double log_first, log_second

    def __init__(self, Filter first not None, Filter second not None, double log_first, double log_second):
        self.first, self.second, self.log_first, self.log_second = first, second, log_first, log_second

    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil:
        cdef Sides other[BATCH]
        cdef Py_ssize_t i, size
        self.first.fill(t, x, count, out)
        while count > 0:
            size = min(count, BATCH)
            self.second.fill(t, x, size, other)
            for i in range(size):
                out[i].log_lower += self.log_first
                out[i].log_upper += self.log_first
                _add(&out[i].log_lower, &out[i].mean_lower, other[i].log_lower + self.log_second,
                     other[i].mean_lower)
                _add(&out[i].log_upper, &out[i].mean_upper, other[i].log_upper + self.log_second,
                     other[i].mean_upper)
            x, out, count = x + size, out + size, count - size
