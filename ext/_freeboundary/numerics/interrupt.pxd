from cpython.exc cimport PyErr_CheckSignals


cdef enum:
    # For fewer points than this, winning the GIL back from another thread costs more than the work.
    WORTH_RELEASING = 500


cdef inline int allow_interrupt(Py_ssize_t* work, Py_ssize_t nodes) except -1 nogil:
    """Count `nodes` of work and look for Ctrl-C every few milliseconds; taking the GIL stalls threads."""
    work[0] += nodes
    if work[0] > 4_000_000:
        work[0] = 0
        with gil:
            PyErr_CheckSignals()
    return 0
