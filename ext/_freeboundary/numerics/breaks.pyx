"""Find the kinks and jumps of a function by zooming in on whatever its samples show."""

from libc.math cimport fabs

from operator import attrgetter

import numpy as np

cdef enum:
    WINDOW = 8
    ZOOM = 256
    MOST_ZOOMS = 7
    MOST_PER_ROW = 64

cdef double ROUNDING = 2e-14


cdef class Spike:
    """A bracket in which the fourth differences stand out."""

    cdef Py_ssize_t row
    cdef double low, high
    # The width of the first bracket on the way here, and the size of the function around that.
    cdef double width, size
    cdef readonly double strength
    # Where the lines on its two sides cross, the change in slope, and whether they are straight to rounding.
    cdef double crossing, turn
    cdef bint straight


def locate(f, others, const double[::1] grid):
    """The breaks along `grid` of f(other, .), for each value in the column `others`.

    Each is (row, place, kind, width). Brackets may overlap, so one break may be listed twice.
    """
    cdef const double[:, ::1] values = f(others, np.array(grid, ndmin=2)), closer
    cdef double[:, ::1] x
    cdef double[:, ::1] work = np.empty((2, max(grid.shape[0], ZOOM + 1)))
    cdef Py_ssize_t rows = values.shape[0], row, zoom, k, i
    cdef Spike spike, parent
    cdef list suspects = [], found = [], children
    for row in range(rows if values.shape[1] > 1 else 0):
        suspects += _spikes(&grid[0], &values[row, 0], grid.shape[0], work, row, None)
    for zoom in range(1, MOST_ZOOMS + 1):
        if not suspects:
            break
        # A noisy function has spikes everywhere, so bound their number.
        suspects.sort(key=attrgetter("strength"), reverse=True)
        parents, suspects = suspects[:MOST_PER_ROW * rows], []
        x = np.empty((len(parents), ZOOM + 1))
        for k, parent in enumerate(parents):
            for i in range(ZOOM + 1):
                x[k, i] = parent.low + (parent.high - parent.low) * i / ZOOM
        closer = f(others.take([parent.row for parent in parents], 0), x.base)
        for k, parent in enumerate(parents):
            row = parent.row
            children = _spikes(&x[k, 0], &closer[k % closer.shape[0], 0], closer.shape[1], work, row, parent)
            if not children and parent.strength > 1e-4 * np.abs(values[row]).max():
                found.append((row, (parent.low + parent.high) / 2, "bend", parent.high - parent.low))
            for spike in children:
                if (zoom > 1 or spike.straight) and spike.low < spike.crossing < spike.high:
                    found.append((row, spike.crossing, "valley" if spike.turn > 0 else "peak", spike.width))
                elif spike.high - spike.low < max(1e-9 * spike.width, 1e-12 * fabs(spike.low)):
                    found.append((row, (spike.low + spike.high) / 2, "jump", spike.width))
                else:
                    suspects.append(spike)
    return found


cdef list _spikes(
    const double* x, const double* y, Py_ssize_t n, double[:, ::1] work, Py_ssize_t row, Spike parent,
):
    """Where the fourth differences stand out from their neighbours and from rounding."""
    cdef double* table = &work[0, 0]
    cdef double* height = &work[1, 0]
    cdef double width, size = 0 if parent is None else parent.size
    cdef Py_ssize_t i, order
    cdef list found = []
    cdef Spike spike
    for i in range(n - 1):
        table[i] = (y[i + 1] - y[i]) / (x[i + 1] - x[i])
    for order in range(2, 5):
        for i in range(n - order):
            table[i] = (table[i + 1] - table[i]) / (x[i + order] - x[i])
    for i in range(n - 4):
        width = (x[i + 4] - x[i]) * (x[i + 4] - x[i])
        height[i] = fabs(table[i]) * width * width / 64
    for i in range(2, n - 6):
        if height[i] > ROUNDING * (size + fabs(y[i])) and _stands_out(height, i, n - 4):
            spike = _describe(x, y, n, i, height[i], parent)
            if spike is not None:
                spike.row = row
                found.append(spike)
    return found


cdef Spike _describe(
    const double* x, const double* y, Py_ssize_t n, Py_ssize_t i, double height, Spike parent,
):
    """The spike of the nodes i to i + 4, or None if it may be only rounding."""
    cdef double before = (y[i] - y[i - 1]) / (x[i] - x[i - 1])
    cdef double after = (y[i + 5] - y[i + 4]) / (x[i + 5] - x[i + 4])
    cdef double size = 0, noise
    cdef Py_ssize_t j
    for j in range(max(i - WINDOW, 0), min(i + 5 + WINDOW, n)):
        size = max(size, fabs(y[j]))
    noise = ROUNDING * (size + fabs(x[i]) * (fabs(before) + fabs(after)))
    if height <= noise:
        return None
    cdef Spike spike = Spike.__new__(Spike)
    spike.low, spike.high, spike.strength, spike.turn = x[i - 1], x[i + 5], height, after - before
    spike.width = spike.high - spike.low if parent is None else parent.width
    spike.size = size if parent is None else parent.size
    spike.crossing = x[i] + (after * (x[i + 4] - x[i]) - (y[i + 4] - y[i])) / spike.turn
    spike.straight = (fabs(y[i] - y[i - 2] - before * (x[i] - x[i - 2])) < noise
                      and fabs(y[i + 6] - y[i + 4] - after * (x[i + 6] - x[i + 4])) < noise)
    return spike


cdef bint _stands_out(const double* height, Py_ssize_t i, Py_ssize_t count) noexcept nogil:
    """Whether this is the highest of the four that one break makes, and far above a calm stretch."""
    cdef Py_ssize_t j
    for j in range(1, 4):
        if (i >= j and height[i - j] >= height[i]) or (i + j < count and height[i + j] > height[i]):
            return False
    for j in range(max(i - WINDOW, 0), min(i + WINDOW, count - 2)):
        if 30 * max(height[j], height[j + 1], height[j + 2]) < height[i]:
            return True
    return False
