cdef enum:
    NODES = 16


cdef struct Panel:
    double low
    double high
    double sign
    # The exponent is level + Σ powers[j]·z^j on -1 <= z <= 1, and lies within `bend` of level + tilt·z.
    double level
    double tilt
    double bend
    double powers[NODES]


cdef class Sampler:
    cdef int sample(self, int which, const double* x, double* out) except -1 nogil


cdef class Curve:
    cdef Panel* panels
    cdef Py_ssize_t count, room
    cdef double accuracy, stride

    cdef int append(self, const Panel* panel) except -1 nogil
    cdef int fit(
        self, Sampler sampler, int which, double low, double high, double sign,
        double before=*, int patience=*,
    ) except -1 nogil
    cdef int fit_graded(
        self, Sampler sampler, int which, double start, double end, double first
    ) except -1 nogil
    cdef double blur(
        self, double x, double variance, double level, double floor, double low=*, double high=*
    ) noexcept nogil


cdef void gauss_points(
    const Panel* panel, double low, double high, double* x, double* exponent
) noexcept nogil
