cdef struct Tail:
    # From `start` outwards, the gain is `gain` times exp(rate·(state - start)). A rate of 0 means no tail.
    double start
    double gain
    double rate


cdef Tail find_tail(const double* state, const double* gain, Py_ssize_t nodes, int end) noexcept
