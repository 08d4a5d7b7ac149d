cdef enum:
    ORDER = 16  # Points in the Gauss rule of a measure.
    LONGEST = 128  # Points in the longest Legendre rule.
    CAPACITY = 1024

cdef struct Quadrature:
    # Positions, and the logs of their weights.
    int size
    double y[CAPACITY]
    double log_weight[CAPACITY]


cdef void compress(Quadrature* rule) noexcept nogil
cdef int tabulate_legendre() except -1
cdef const double* legendre(int size) noexcept nogil
