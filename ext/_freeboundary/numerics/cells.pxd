cdef inline Py_ssize_t cell_of(const double* x, Py_ssize_t count, double at) noexcept nogil:
    """The i with x[i] <= at < x[i + 1], or the nearest cell."""
    cdef Py_ssize_t low = 0, high = count - 1, middle
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if x[middle] <= at else (low, middle)
    return low
