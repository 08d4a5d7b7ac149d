"""Smooth rising maps whose slope is close to a wanted spacing.

Grids that are even in such a map's variable are smooth themselves, which extrapolation needs.
"""

cimport cython
from libc.math cimport INFINITY, ceil, expm1, fabs, log1p

import numpy as np

cdef enum:
    DEGREE = 5
    # Control points beyond each end: two complete the first piece, and two more let the map pass the end.
    PADDING = 4

# The uniform quintic B-spline: row k gives the weights of six control points in the coefficient of u^k.
cdef double[DEGREE + 1][DEGREE + 1] BASIS = [
    [1, 26, 66, 26, 1, 0], [-5, -50, 0, 50, 5, 0], [10, 20, -60, 20, 10, 0],
    [-10, 20, 0, -20, 10, 0], [5, -20, 30, -20, 5, 0], [-1, 5, -10, 10, -5, 1],
]


@cython.final
cdef class Spline:
    """x as a function of a place, which runs from `low` to `high` as x runs through the rising `points`.

    A unit of place covers about `spacing` at each point, or less where the spacing would otherwise grow
    by more than `growth` per unit of x. The spacing may be infinite, though not everywhere.
    """

    def __init__(self, const double[::1] points, const double[::1] spacing, double growth):
        cdef double[::1] control = _control_points(points, _envelope(points, spacing, growth))
        cdef Py_ssize_t piece, power, j
        self.pieces = np.zeros((control.shape[0] - DEGREE, DEGREE + 1))
        for piece in range(self.pieces.shape[0]):
            for power in range(DEGREE + 1):
                for j in range(DEGREE + 1):
                    self.pieces[piece, power] += BASIS[power][j] / 120 * (
                        control[piece + j] - control[piece + 2])
            self.pieces[piece, 0] += control[piece + 2]
        self.low, self.high = self.inverse(points[0]), self.inverse(points[points.shape[0] - 1])

    def __reduce__(self):
        return _rebuild, (np.asarray(self.pieces), self.low, self.high)

    cdef double at(self, double place) noexcept nogil:
        cdef double x
        self.fill(&place, &x, 1)
        return x

    cdef void fill(self, const double* places, double* out, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i, piece, last = self.pieces.shape[0] - 1
        cdef const double* pieces = &self.pieces[0, 0]
        cdef const double* c
        cdef double u
        for i in range(count):
            piece = max(0, min(<Py_ssize_t> places[i], last))
            u, c = places[i] - piece, pieces + piece * (DEGREE + 1)
            out[i] = c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * (c[4] + u * c[5]))))

    cdef double slope(self, double place) noexcept nogil:
        cdef Py_ssize_t piece = max(0, min(<Py_ssize_t> place, self.pieces.shape[0] - 1))
        cdef const double* c = &self.pieces[piece, 0]
        cdef double u = place - piece
        return c[1] + u * (2 * c[2] + u * (3 * c[3] + u * (4 * c[4] + u * 5 * c[5])))

    cpdef double inverse(self, double x) noexcept nogil:
        """By Newton's method within one piece, on which the slope varies little."""
        cdef Py_ssize_t low = 0, high = self.pieces.shape[0], middle
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.pieces[middle, 0] <= x else (low, middle)
        cdef double place = low + 0.5, step = INFINITY
        for _ in range(30):
            step = (self.at(place) - x) / self.slope(place)
            place = max(<double> low, min(place - step, low + 1.0))
            if fabs(step) < 1e-9:  # Its square is rounding.
                break
        return place


def _rebuild(pieces, double low, double high):
    cdef Spline spline = Spline.__new__(Spline)
    spline.pieces, spline.low, spline.high = np.array(pieces), low, high
    return spline


cdef double[::1] _envelope(const double[::1] points, const double[::1] spacing, double growth):
    cdef double[::1] allowed = np.array(spacing)
    cdef Py_ssize_t i, count = points.shape[0]
    for i in range(1, count):
        allowed[i] = min(allowed[i], allowed[i - 1] + growth * (points[i] - points[i - 1]))
    for i in range(count - 2, -1, -1):
        allowed[i] = min(allowed[i], allowed[i + 1] + growth * (points[i + 1] - points[i]))
    return allowed


cdef double[::1] _control_points(const double[::1] points, const double[::1] spacing):
    """Points at equal steps of ∫dx/spacing, with the spacing linear between the given ones."""
    cdef Py_ssize_t i, k, last = points.shape[0] - 1
    cdef double[::1] measure = np.zeros(last + 1)
    cdef double rise, within, wanted
    for i in range(last):
        rise = spacing[i + 1] / spacing[i] - 1
        measure[i + 1] = measure[i] + (points[i + 1] - points[i]) / spacing[i] * (
            log1p(rise) / rise if rise else 1)
    cdef Py_ssize_t count = max(<Py_ssize_t> ceil(measure[last]), 2)
    cdef double[::1] control = np.empty(count + 1 + 2 * PADDING)
    i = 0
    for k in range(count):
        wanted = measure[last] * k / count
        while measure[i + 1] <= wanted:
            i += 1
        rise, within = (spacing[i + 1] - spacing[i]) / (points[i + 1] - points[i]), wanted - measure[i]
        control[PADDING + k] = points[i] + spacing[i] * (expm1(rise * within) / rise if rise else within)
    control[PADDING + count] = points[last]
    for k in range(PADDING):  # The gaps go on in the same ratio.
        i = PADDING - k
        control[i - 1] = control[i] - (control[i + 1] - control[i]) ** 2 / (control[i + 2] - control[i + 1])
        i = PADDING + count + k
        control[i + 1] = control[i] + (control[i] - control[i - 1]) ** 2 / (control[i - 1] - control[i - 2])
    return control
