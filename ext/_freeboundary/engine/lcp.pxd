from _freeboundary.numerics.buffer cimport Buffer


cdef class Tridiagonal:
    # The problem: x = clip(source + left x[i-1] + right x[i+1], lower, upper), for i in [0, size).
    cdef Py_ssize_t size
    cdef double* left
    cdef double* right
    cdef double* source
    cdef double* lower
    cdef double* upper
    # The first guess on entry and the solution on exit; x[-1] and x[size] are readable zeros.
    cdef double* x
    # How far the bound pushed each node: positive on the lower bound, negative on the upper, else 0.
    # On entry its signs are the predicted contact set.
    cdef double* push

    cdef double omega
    cdef bint predictor
    # Whether it finds the solution itself, so that rows which are sure to be in contact may be left out.
    cdef bint exact
    cdef readonly long long sweeps, direct_solves
    # The largest move in the last projected sweep.
    cdef double residual

    cdef Py_ssize_t unchecked
    cdef Buffer storage
    cdef double* trial
    cdef double* ratio
    cdef double* colours

    cdef int resize(self, Py_ssize_t size) except -1 nogil
    cdef int solve(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil
    cdef Py_ssize_t _certify(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil
    cdef int _iterate_policy(self, Py_ssize_t first, Py_ssize_t stop, bint hastened) except -1 nogil
    cdef void _solve_free_runs(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil
    cdef void _release(self, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t step) noexcept nogil
    cdef double _amplification(self, Py_ssize_t first, Py_ssize_t stop, bint balanced) noexcept nogil
    cdef int _relax(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil
    cdef void _pack(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil
    cdef int _sweep(self, Py_ssize_t first, Py_ssize_t stop, double omega, double accuracy,
                    double decay) except -1 nogil
