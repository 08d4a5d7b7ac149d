from _freeboundary.filters.filter cimport Filter, Sides


cdef struct Fit:
    # The signal at the kink, and the two coefficients there.
    double centre
    double gap
    double cost
    # The offsets that the series cover, and their degree, which is 0 where one series cannot do.
    double low
    double high
    long long degree


cdef class Fits:
    cdef double[::1] times, store
    cdef Py_ssize_t[::1] slots
    cdef Py_ssize_t used

    cdef Py_ssize_t _slot(self, double t) noexcept nogil
    cdef Fit* find(self, double t) noexcept nogil
    cdef void keep(self, double t, Fit fit, const double* series, Py_ssize_t fields) noexcept nogil


cdef class Volatility:
    cdef Filter decision, belief
    cdef Fits fits
    cdef double cost, kink, accuracy, t, speed
    cdef double end_gaps[2]
    cdef Fit now
    cdef Py_ssize_t rung, fields
    cdef double[:, ::1] samples, series

    cdef void move_to(self, double t) noexcept nogil
    cdef void cover(self, double first, double last) noexcept nogil
    cdef double gap_at(self, double offset) noexcept nogil
    cdef void evaluate(self, const double* offset, Py_ssize_t count, double* gap, double* cost) noexcept nogil
    cdef void _evaluate_in_pieces(self, const double* offset, Py_ssize_t count, double* gap,
                                  double* cost) noexcept nogil
    cdef void _sum(self, Py_ssize_t degree, double low, double high, const double* offset, Py_ssize_t count,
                   double* gap, double* cost) noexcept nogil
    cdef void _sample(self, const double* offset, Py_ssize_t count, double* gap, double* cost) noexcept nogil
    cdef void _convert(self, Sides* sides, const double* x, Py_ssize_t count, double* gap,
                       double* cost) noexcept nogil
    cdef Py_ssize_t _fit(self) noexcept nogil
    cdef bint _fit_rung(self, Py_ssize_t rung, double low, double high) noexcept nogil
    cdef bint _resolved(self, Py_ssize_t fitted, Py_ssize_t degree) noexcept nogil
