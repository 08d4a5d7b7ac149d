cimport cython

from _freeboundary.engine.equation cimport Equation


cdef enum Term:
    DOWN
    UP
    DISCOUNT
    SOURCE
    LOWER
    UPPER
    TERMS


@cython.final
cdef class Chain(Equation):
    cdef object slab_at, arrive
    cdef double[:, ::1] terms
    cdef const double[:, :, ::1] series, modes
    cdef const Py_ssize_t[::1] moving
    cdef double earliest, latest, t

    cdef int _load(self, double t) except -1
    cdef void evaluate(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil
