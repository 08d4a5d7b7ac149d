"""Local polynomial interpolation on rising, unevenly spaced nodes."""

from _freeboundary.numerics.cells cimport cell_of


cdef enum:
    # The error is then of higher order than any that extrapolation leaves.
    POINTS = 8
    CROWDED = 8


cdef struct Polynomial:
    # Newton's form, through the `count` nodes around `cell`, in a variable scaled to their length.
    Py_ssize_t cell
    Py_ssize_t count
    double origin
    double scale
    double nodes[POINTS]
    double terms[POINTS]


cdef inline Py_ssize_t stencil(Py_ssize_t cell, Py_ssize_t count) noexcept nogil:
    """The first of the POINTS nodes around a cell, among `count`."""
    return max(0, min(cell + 1 - POINTS // 2, count - POINTS))


cdef inline void lagrange(const double* nodes, Py_ssize_t count, double at, double* weights) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double above, below
    for i in range(count):
        above = below = 1
        for j in range(count):
            above *= at - nodes[j] if i != j else 1.0
            below *= nodes[i] - nodes[j] if i != j else 1.0
        weights[i] = above / below


cdef inline void fit_around(Polynomial* local, const double* nodes, const double* values, Py_ssize_t count,
                            double at) noexcept nogil:
    """Fit the nodes around `at`, unless `local.cell` shows that they are the last ones fitted.

    Nodes that lie far closer together than those around `at` would amplify any error, so they are left out.
    """
    if 0 <= local.cell and nodes[local.cell] <= at < nodes[local.cell + 1]:
        return
    cdef Py_ssize_t cell = cell_of(nodes, count, at), first = cell, last = cell + 1, i, order
    cdef double least = (nodes[last] - nodes[first]) / CROWDED
    for _ in range(POINTS):
        if last - first + 1 < POINTS and first > 0 and nodes[first] - nodes[first - 1] > least:
            first -= 1
        if last - first + 1 < POINTS and last + 1 < count and nodes[last + 1] - nodes[last] > least:
            last += 1
    local.cell, local.count = cell, last - first + 1
    local.origin, local.scale = nodes[first], 1 / (nodes[first + local.count - 1] - nodes[first])
    for i in range(local.count):
        local.nodes[i], local.terms[i] = (nodes[first + i] - local.origin) * local.scale, values[first + i]
    for order in range(1, local.count):
        for i in range(local.count - 1, order - 1, -1):
            local.terms[i] = (local.terms[i] - local.terms[i - 1]) / (local.nodes[i] - local.nodes[i - order])


cdef inline double evaluate(const Polynomial* local, double at, int derivative) noexcept nogil:
    cdef double value = 0, slope = 0, curvature = 0, distance
    cdef Py_ssize_t i
    at = (at - local.origin) * local.scale
    for i in range(local.count - 1, -1, -1):
        distance = at - local.nodes[i]
        curvature = curvature * distance + 2 * slope
        slope = slope * distance + value
        value = value * distance + local.terms[i]
    if derivative:
        return slope * local.scale if derivative == 1 else curvature * local.scale * local.scale
    return value
