from freeboundary._ext.filter cimport Filter, Sides


cdef class Volatility:
    cdef Filter decision, belief
    cdef double cost, kink, accuracy
    # The current time, the signal at the kink then, and the two coefficients there.
    cdef double t, centre, speed, centre_gap, centre_cost

    cdef Py_ssize_t rung, degree, fields
    cdef bint interpolating
    cdef double low, high
    cdef double[:, ::1] samples, series, cosines, filters

    cdef void move_to(self, double t) noexcept nogil
    cdef void evaluate(self, const double* offset, Py_ssize_t count, double* gap, double* cost) noexcept nogil
    cdef void _sample(self, const double* offset, Py_ssize_t count, double* gap, double* cost) noexcept nogil
    cdef void _convert(self, Sides* sides, const double* x, Py_ssize_t count, double* gap,
                       double* cost) noexcept nogil
    cdef bint _fit(self, Py_ssize_t most) noexcept nogil
    cdef bint _resolved(self, Py_ssize_t degree) noexcept nogil
