cdef struct Sides:
    # log F-, log F+ and the posterior means m-, m+ on the H0 (lower) and H1 (upper) sides.
    double log_lower
    double log_upper
    double mean_lower
    double mean_upper


cdef class Filter:
    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil
    cdef double invert(self, double t, double log_odds, double guess, Sides* out) noexcept nogil
