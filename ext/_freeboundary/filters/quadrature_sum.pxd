from _freeboundary.numerics.gauss cimport Quadrature


cdef enum:
    BATCH = 72
    LANES = 4


cdef void sum_rule(Quadrature* rule, const double* x, int count, double* log_mass,
                   double* mean) noexcept nogil


cdef inline double largest(const double* values, int count) noexcept nogil:
    """The count is a multiple of LANES."""
    cdef double a = values[0], b = values[1], c = values[2], d = values[3]
    for _ in range(1, count // LANES):
        values += LANES
        a, b, c, d = max(a, values[0]), max(b, values[1]), max(c, values[2]), max(d, values[3])
    return max(max(a, b), max(c, d))
