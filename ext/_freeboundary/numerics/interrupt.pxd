from cpython.exc cimport PyErr_CheckSignals


cdef enum:
    # For fewer points than this, winning the GIL back from another thread costs more than the work.
    WORTH_RELEASING = 500
    # A few milliseconds of work. Looking more often would stall threads, since it takes the GIL.
    NODES_BETWEEN_LOOKS = 4_000_000


cdef int raise_if_interrupted() except -1


cdef inline int allow_interrupt(Py_ssize_t* work, Py_ssize_t nodes) except -1 nogil:
    """Count `nodes` of work, and now and then look for Ctrl-C."""
    work[0] += nodes
    if work[0] > NODES_BETWEEN_LOOKS:
        work[0] = 0
        with gil:
            PyErr_CheckSignals()  # Enough on the main thread, where the traceback then ends in the kernel.
            raise_if_interrupted()
    return 0
