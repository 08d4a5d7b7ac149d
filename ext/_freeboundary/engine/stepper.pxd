from _freeboundary.engine.lcp cimport Tridiagonal


cdef struct Row:
    # One time level of max(u_t + diffusion u_xx + drift u_x - discount u + running, obstacle - u) = 0.
    const double* gap  # gap[i] = x[i + 1] - x[i]
    const double* diffusion
    const double* drift
    const double* discount
    const double* running
    const double* obstacle


cdef class Stepper:
    cdef Py_ssize_t size
    cdef readonly Tridiagonal lcp
    cdef readonly long long steps
    # The accepted level, and its rate of change backwards in time.
    cdef double* value
    cdef double* rate
    # Whether the first and last nodes move by their inward drift alone; otherwise they take the obstacle.
    cdef bint open_ends[2]

    cdef double[:, ::1] storage
    cdef Py_ssize_t unchecked
    cdef Row row
    cdef double dt, theta

    cdef int attempt(self, Row row, double dt, double theta) except -1 nogil
    cdef void accept(self) noexcept nogil
    cdef double edge(self, Py_ssize_t node, int outward) noexcept nogil


cdef inline double implicit_weight(Py_ssize_t step) noexcept nogil:
    """Crank-Nicolson's 1/2, approached from two fully implicit steps.

    The excess damps the ringing that 1/2 would keep for ever. It is odd in the step size, so the
    scheme stays second order with an error expansion in even powers.
    """
    return min(1.0, 0.5 + 0.75 / (step + 0.5))


cdef inline double monotone(double diffusion, double drift, double below, double above) noexcept nogil:
    """Twice the diffusion, raised just enough to keep central differences monotone."""
    return max(2 * diffusion, max(drift * below, -drift * above))
