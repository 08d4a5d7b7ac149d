cimport cython


@cython.final
cdef class Spline:
    cdef double[:, ::1] pieces
    cdef readonly double low, high

    cdef double at(self, double place) noexcept nogil
    cdef double slope(self, double place) noexcept nogil
    cdef void fill(self, const double* places, double* out, Py_ssize_t count) noexcept nogil
    cpdef double inverse(self, double x) noexcept nogil
