"""Meshes whose cells are equal in a measure that crowds around some foci."""

from libc.math cimport INFINITY, fabs, log, sqrt

import numpy as np

# Beyond this many e-folds from a focus, cells grow faster than their distance.
cdef double TAIL = 8
cdef double STEP = 0.1


cdef inline double _walk(const double[::1] x, const double[::1] y, Py_ssize_t* cell, double at) noexcept:
    """Linear interpolation at points that never fall; `cell` remembers the place."""
    cdef Py_ssize_t i = cell[0]
    while i < x.shape[0] - 2 and x[i + 1] <= at:
        i += 1
    cell[0] = i
    return y[i] + (y[i + 1] - y[i]) * ((at - x[i]) / (x[i + 1] - x[i])) if x[i + 1] > x[i] else y[i]


def tabulate(const double[::1] x, const double[::1] y, const double[:, ::1] foci):
    """States and the measure at each. A focus is (low, high, width, weight), in the coordinate y of x.

    Its density is weight / width from low to high, and falls off like 1 / distance beyond that width.
    """
    cdef double[:, ::1] table = np.empty((2, 512))
    cdef Py_ssize_t last = y.shape[0] - 1, count = 0, cell = 0, k
    cdef double at = y[0], measure = 0, density, nearest, away, length, step
    while at < y[last]:
        if count + 2 > table.shape[1]:
            table = np.hstack([table, table])
        table[0, count], table[1, count] = _walk(y, x, &cell, at), measure
        count += 1
        density, nearest = 0, INFINITY
        for k in range(foci.shape[0]):
            away = max(foci[k, 0] - at, at - foci[k, 1], 0.0)
            length = sqrt(foci[k, 2] * foci[k, 2] + away * away)
            nearest = min(nearest, length)
            if length > 20 * foci[k, 2]:
                length *= sqrt(1 + (log(length / (20 * foci[k, 2])) / TAIL) ** 2)
            density += foci[k, 3] / length
        step = max(min(STEP / density, STEP * nearest), 1e-14 * fabs(at))
        measure += density * min(step, y[last] - at)
        at += step
    table[0, 0], table[0, count], table[1, count] = x[0], x[last], measure
    return table.base[0, :count + 1], table.base[1, :count + 1]


def divide(const double[::1] x, const double[::1] measure, knots, Py_ssize_t cells, Py_ssize_t split):
    """Nodes from x[0] to x[-1] that include the knots: about `cells` cells, each split into `split`.

    Nodes that rounding would put on top of each other are left out.
    """
    cdef double[::1] nodes = np.empty((cells + len(knots)) * split + 1)
    cdef Py_ssize_t last = x.shape[0] - 1, count = 1, place = 0, to_measure = 0, to_state = 0, parts, i
    cdef double knot, node, begin = 0, end
    nodes[0] = x[0]
    for knot in [*knots, x[last]]:
        end = _walk(x, measure, &to_measure, knot) if knot < x[last] else measure[last]
        parts = max(<Py_ssize_t> (cells * end / measure[last] + 0.5) - place, 1)
        for i in range(1, parts * split):
            node = _walk(measure, x, &to_state, begin + (end - begin) * i / (parts * split))
            if nodes[count - 1] < node < knot:
                nodes[count] = node
                count += 1
        nodes[count] = knot
        count, place, begin = count + 1, place + parts, end
    return nodes.base[:count]
