"""Where a function, or one of its first three derivatives, jumps within a panel that will not resolve.

Fourth differences on an even grid vanish except at the few points around such a break. There they are a
difference of a B-spline that is centred on it, so their first moment that does not vanish, and the next,
place it between the points.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport NAN, fabs

import numpy as np

cdef enum:
    CELLS = 127  # Odd, so that breaks at round numbers do not fall in with the grid.
    FLANK = 3  # The differences on each side of the largest that a break can reach.
    MOST_ROUNDS = 18

# A break's differences are this many times those at most of the other points.
cdef double PROMINENCE = 50


cdef double locate(f, t, double low, double high) except? -1:
    """The most marked break of f(t, ·) inside the panel, or NaN if it shows none."""
    cdef double[:, ::1] x = np.empty((1, CELLS + 1))
    cdef const double[:, ::1] y
    cdef double[CELLS + 1] difference
    cdef double bottom = low + 1e-13 * fabs(low), top = high - 1e-13 * fabs(high)
    cdef double best = NAN, found, cell, floor, peak, steepest, size
    cdef Py_ssize_t i, at, loud, flips
    low, high = bottom + 1e-13 * (top - bottom), top - 1e-13 * (top - bottom)
    for _ in range(MOST_ROUNDS):
        cell = (high - low) / CELLS
        for i in range(CELLS + 1):
            x[0, i] = low + i * cell
        y = f(t, x.base)
        at, size, steepest = 2, 0, 0
        for i in range(2, CELLS - 1):
            difference[i] = y[0, i - 2] + y[0, i + 2] - 4 * (y[0, i - 1] + y[0, i + 1]) + 6 * y[0, i]
            at, size = i if fabs(difference[i]) > fabs(difference[at]) else at, max(size, fabs(y[0, i]))
            steepest = max(steepest, min(fabs(y[0, i] - y[0, i - 1]), fabs(y[0, i + 1] - y[0, i])) / cell)
        peak, floor = fabs(difference[at]), 16 * DBL_EPSILON * (size + steepest * max(fabs(low), fabs(high)))
        loud = flips = 0
        for i in range(3, CELLS - 1):
            loud += PROMINENCE * fabs(difference[i]) > peak
            flips += difference[i] * difference[i - 1] < 0
        if peak <= floor or 2 * loud > CELLS:
            # The last find has sunk into noise, or else it was a smooth feature too narrow for that grid.
            return best if peak <= floor or 4 * flips > CELLS else NAN
        if 2 + FLANK <= at <= CELLS - 2 - FLANK:
            found = x[0, at] + cell * _centre(difference + at)
            if fabs(found - best) <= cell * floor / peak:
                break
            best = found
        low, high = x[0, max(at - FLANK, 0)], x[0, min(at + FLANK, CELLS)]
        if high - low < CELLS * DBL_EPSILON * fabs(low):
            break
    return best


cdef double _centre(const double* difference) noexcept:
    """In cells from the largest difference."""
    cdef double[6] moments = [0, 0, 0, 0, 0, 0]
    cdef double power
    cdef int i, order
    for i in range(-FLANK, FLANK + 1):
        power = difference[i] / difference[0]
        for order in range(5):
            moments[order], power = moments[order] + power, power * i
    for order in range(4):
        if fabs(moments[order]) > 0.1:
            return max(-2.0, min(moments[order + 1] / ((order + 1) * moments[order]), 2.0))
    return 0
