"""Local polynomial interpolation on rising, unevenly spaced nodes."""

from _freeboundary.numerics.interrupt cimport WORTH_RELEASING

import numpy as np

cdef enum:
    POINTS = 8


cdef Py_ssize_t _stencil(const double* nodes, Py_ssize_t count, Py_ssize_t width, double at) noexcept nogil:
    """The first of the `width` nodes around `at`."""
    cdef Py_ssize_t low = 0, high = count, middle
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if nodes[middle] < at else (low, middle)
    return max(0, min(low - width // 2, count - width))


cdef void _scales(const double* nodes, Py_ssize_t width, double* scales) noexcept nogil:
    """The reciprocal denominators of Lagrange's weights, which all points in a stencil share."""
    cdef Py_ssize_t i, j
    cdef double product
    for i in range(width):
        product = 1
        for j in range(width):
            product *= nodes[i] - nodes[j] + (i == j)
        scales[i] = 1 / product


cdef void _weights(const double* nodes, const double* scales, Py_ssize_t width, double at,
                   double* weights) noexcept nogil:
    cdef Py_ssize_t i
    cdef double before = 1, after = 1
    for i in range(width):
        weights[i] = before * scales[i]
        before *= at - nodes[i]
    for i in range(width - 1, -1, -1):
        weights[i] *= after
        after *= at - nodes[i]


cdef void _differences(const double* nodes, double* values, Py_ssize_t width) noexcept nogil:
    """Turn values into Newton's divided differences, in place."""
    cdef Py_ssize_t i, order
    for order in range(1, width):
        for i in range(width - 1, order - 1, -1):
            values[i] = (values[i] - values[i - 1]) / (nodes[i] - nodes[i - order])


cdef void _interpolate(const double[::1] nodes, const double[:, ::1] values, const double[::1] at,
                       double[:, ::1] out) noexcept nogil:
    cdef Py_ssize_t count = nodes.shape[0], width = min(count, <Py_ssize_t> POINTS), i, j, row, first
    cdef Py_ssize_t prepared = -1
    cdef double[POINTS] scales, weights
    cdef double point
    for i in range(at.shape[0]):
        point = max(nodes[0], min(at[i], nodes[count - 1]))
        first = _stencil(&nodes[0], count, width, point)
        if first != prepared:
            prepared = first
            _scales(&nodes[first], width, scales)
        _weights(&nodes[first], scales, width, point, weights)
        for row in range(values.shape[0]):
            for j in range(width):
                out[row, i] += weights[j] * values[row, first + j]


def interpolate(const double[::1] nodes, const double[:, ::1] values, const double[::1] at):
    """Each row of `values` at the points `at`; beyond the nodes, the value at the nearest end."""
    result = np.zeros((values.shape[0], at.shape[0]))
    cdef double[:, ::1] out = result
    if at.shape[0] < WORTH_RELEASING:
        _interpolate(nodes, values, at, out)
    else:
        with nogil:
            _interpolate(nodes, values, at, out)
    return result


def interpolate_moving(const double[::1] phases, const double[:, ::1] nodes, const double[:, ::1] values,
                       const double[::1] phase, const double[::1] at):
    """Values and two derivatives, shape (3, n), from rows of nodes that move smoothly with the phase."""
    cdef Py_ssize_t rows = phases.shape[0], columns = nodes.shape[1], i, j, k, top, first
    cdef Py_ssize_t height = min(rows, <Py_ssize_t> POINTS), width = min(columns, <Py_ssize_t> POINTS)
    cdef double[:, ::1] out = np.empty((3, at.shape[0]))
    cdef double[POINTS] scales, weights, x, y
    cdef double point, value, slope, curvature
    with nogil:
        for i in range(at.shape[0]):
            point = max(phases[0], min(phase[i], phases[rows - 1]))
            top = _stencil(&phases[0], rows, height, point)
            _scales(&phases[top], height, scales)
            _weights(&phases[top], scales, height, point, weights)
            first = _stencil(&nodes[_stencil(&phases[0], rows, 1, point), 0], columns, width, at[i])
            for j in range(width):
                x[j] = y[j] = 0
                for k in range(height):
                    x[j] += weights[k] * nodes[top + k, first + j]
                    y[j] += weights[k] * values[top + k, first + j]
            _differences(x, y, width)
            value = slope = curvature = 0
            for j in range(width - 1, -1, -1):
                curvature = curvature * (at[i] - x[j]) + 2 * slope
                slope = slope * (at[i] - x[j]) + value
                value = value * (at[i] - x[j]) + y[j]
            out[0, i], out[1, i], out[2, i] = value, slope, curvature
    return np.asarray(out)
