"""Small dense systems. Only modules that are imported on first use may take this: LAPACK is slow to load."""

from libc.math cimport NAN
from scipy.linalg.cython_lapack cimport dgetrf, dgetrs


cdef enum:
    LARGEST_SYSTEM = 32


cdef inline void solve_dense(double* rows, int size, int stride, double* rhs) noexcept nogil:
    """Spoil the matrix, whose rows lie `stride` apart, and leave in rhs the solution, or else NaN."""
    cdef int pivots[LARGEST_SYSTEM]
    cdef int one = 1, failure, i
    dgetrf(&size, &size, rows, &stride, pivots, &failure)
    if failure:
        for i in range(size):
            rhs[i] = NAN
    else:  # LAPACK reads columns, and so has factored the transpose.
        dgetrs("T", &size, &one, rows, &stride, pivots, rhs, &size, &failure)
