"""Read a recorded march between its nodes and times, without smoothing over kinks or free boundaries."""

from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt

from _freeboundary.numerics.cells cimport cell_of

import numpy as np

cdef double ROUNDING = 1e-14


cdef double _bend(const double* x, const double* y, Py_ssize_t i) noexcept nogil:
    """The second divided difference from node i, or 0 if that is only rounding."""
    cdef double below = x[i + 1] - x[i], above = x[i + 2] - x[i + 1]
    cdef double slope = (y[i + 1] - y[i]) / below, turn = (y[i + 2] - y[i + 1]) / above - slope
    if fabs(turn) * min(below, above) <= ROUNDING * (fabs(y[i + 1]) + fabs(x[i + 1] * slope)):
        return 0
    return turn / (below + above)


cdef double _smoothest_cubic(
    const double* x, const double* y, Py_ssize_t count, double at, int derivative,
) noexcept nogil:
    """Of the cubics through four nodes around `at`, use the one with the least third derivative."""
    cdef Py_ssize_t cell = cell_of(x, count, at), first = cell, i
    cdef double second = 0, third = 0, next_second = 0, least = INFINITY, a, b, c, size
    for i in range(max(cell - 2, 0), min(cell + 1, count - 3)):
        a, b = _bend(x, y, i), _bend(x, y, i + 1)
        c = (b - a) / (x[i + 3] - x[i])
        size = fabs(c) * (1 if i == cell - 1 else 4)  # Favour the centred one.
        if size < least:
            first, second, next_second, third, least = i, a, b, c, size
    cdef double slope = (y[first + 1] - y[first]) / (x[first + 1] - x[first])
    a, b = at - x[first], at - x[first + 1]
    c = at - x[first + 2] if count > 3 else 0
    if derivative == 0:
        return y[first] + a * (slope + b * (second + c * third))
    if derivative == 1:
        return slope + second * (a + b) + third * (a * b + a * c + b * c)
    size = 2 * (second + third * (a + b + c))
    return 0 if size * second <= 0 and size * next_second <= 0 else size


cdef class Surface:
    """Values at rising times, on one row of nodes or a row for each time, with the edges of `March`."""

    cdef const double[::1] times
    cdef const double[:, ::1] nodes, values, edges

    def __init__(self, times, nodes, values, edges):
        self.times, self.nodes, self.values, self.edges = times, nodes, values, edges

    def __reduce__(self):
        return Surface, tuple(map(np.array, (self.times, self.nodes, self.values, self.edges)))

    def stops(self, const double[::1] t, const double[::1] x):
        """Whether each (t, x) lies in the stopping set."""
        cdef const double[:, ::1] edges = self.intervals(t)
        cdef unsigned char[::1] out = np.zeros(x.shape[0], np.uint8)
        cdef Py_ssize_t i, j
        for i in range(x.shape[0]):
            for j in range(0, edges.shape[1], 2):
                out[i] |= edges[i, j] <= x[i] <= edges[i, j + 1]
        return out.base.view(bool)

    def sample(self, const double[::1] t, const double[::1] x, int derivative):
        """The value or a derivative at each (t, x); t may have length 1."""
        cdef double[::1] out = np.empty(x.shape[0])
        cdef Py_ssize_t i
        with nogil:
            for i in range(x.shape[0]):
                out[i] = self._at(t[i % t.shape[0]], x[i], derivative)
        return out.base

    def intervals(self, const double[::1] t):
        """A row of edges for each time: interpolated between levels that look alike, or else the nearer."""
        cdef Py_ssize_t width = self.edges.shape[1], i, j, row
        cdef double[:, ::1] out = np.empty((t.shape[0], width))
        cdef double share, early, late, horizon = self.times[self.times.shape[0] - 1]
        for i in range(t.shape[0]):
            row = self._level(t[i], &share)
            if 0 < share < 1:  # Boundaries move like the root of the time that is left.
                early = sqrt(horizon - self.times[row])
                share *= (early + sqrt(horizon - self.times[row + 1])) / (early + sqrt(horizon - t[i]))
            for j in range(width):
                early, late = self.edges[row, j], self.edges[row + 1, j]
                if not (early == late or fabs(late - early) < INFINITY or (isnan(early) and isnan(late))):
                    share = share >= 0.5
            for j in range(width):
                early, late = self.edges[row, j], self.edges[row + 1, j]
                out[i, j] = early + share * (late - early) if 0 < share < 1 and early != late else (
                    late if share else early)
        return out.base

    cdef Py_ssize_t _level(self, double t, double* share) noexcept nogil:
        cdef Py_ssize_t row = cell_of(&self.times[0], self.times.shape[0], t)
        share[0] = max(0.0, min(1.0, (t - self.times[row]) / (self.times[row + 1] - self.times[row])))
        return row

    cdef double _at(self, double t, double x, int derivative) noexcept nogil:
        cdef double share
        cdef double[6] column
        cdef Py_ssize_t row = self._level(t, &share), first, stop, k
        if share == 0 or share == 1:
            return self._on_level(row + <int> share, x, derivative)
        if derivative == 2:
            # It jumps at a free boundary, so if one passes here, take the level that waits.
            if self._passed(row, x) % 2 != self._passed(row + 1, x) % 2:
                share = self._passed(row, x) % 2
            return (1 - share) * self._on_level(row, x, 2) + share * self._on_level(row + 1, x, 2)
        first, stop = max(row - 2, 0), min(row + 4, self.times.shape[0])
        for k in range(first, stop):
            column[k - first] = self._on_level(k, x, derivative)
        return _smoothest_cubic(&self.times[first], column, stop - first, t, 0)

    cdef Py_ssize_t _passed(self, Py_ssize_t row, double x) noexcept nogil:
        """How many edges lie below x; an odd number means that one stops there."""
        cdef Py_ssize_t count = 0
        while count < self.edges.shape[1] and self.edges[row, count] < x:
            count += 1
        return count

    cdef double _on_level(self, Py_ssize_t row, double x, int derivative) noexcept nogil:
        cdef const double* nodes = &self.nodes[row % self.nodes.shape[0], 0]
        cdef Py_ssize_t size = self.nodes.shape[1], piece = self._passed(row, x), k, cell
        cdef double value = self._on_piece(row, piece, x, derivative), edge, away, step
        if derivative or piece % 2:
            return value
        # The two sides of an edge miss each other slightly. Close that step over the next few cells.
        for k in range(max(piece - 1, 0), min(piece + 1, self.edges.shape[1])):
            edge = self.edges[row, k]
            cell = cell_of(nodes, size, edge)
            away = (x - edge) / (nodes[min(cell + 3, size - 1) if k % 2 else max(cell - 2, 0)] - edge)
            if 0 <= away < 1:
                step = self._on_piece(row, k | 1, edge, 0) - self._on_piece(row, piece, edge, 0)
                value += step * (1 - away) * (1 - away) * (1 + 2 * away)
        return value

    cdef double _on_piece(self, Py_ssize_t row, Py_ssize_t piece, double x, int derivative) noexcept nogil:
        """From the nodes between two edges, less any within half a cell of one and not on it."""
        cdef const double* nodes = &self.nodes[row % self.nodes.shape[0], 0]
        cdef Py_ssize_t size = self.nodes.shape[1], first = 0, stop = size
        cdef double low = self.edges[row, piece - 1] if piece else NAN
        cdef double high = self.edges[row, piece] if piece < self.edges.shape[1] else NAN
        if low > -INFINITY:
            first = cell_of(nodes, size, low)
            first += (low > nodes[first]) + (2 * low > nodes[first] + nodes[first + 1])
        if high < INFINITY:
            stop = cell_of(nodes, size, high) + 1
            stop -= nodes[stop - 1] < high < (nodes[stop - 1] + nodes[stop]) / 2
        if stop - first < 4:
            first, stop = 0, size
        x = max(nodes[0], min(x, nodes[size - 1]))
        return _smoothest_cubic(nodes + first, &self.values[row, first], stop - first, x, derivative)


def farthest(const double[:, ::1] edges, const double[:, ::1] others, double low, double high):
    """The largest distance from an edge between low and high to the nearest in the same row of `others`.

    Rows of `others` with no finite edge are passed over: an interval appears a little later there.
    """
    cdef Py_ssize_t row, i, j
    cdef double largest = 0, nearest
    for row in range(edges.shape[0]):
        for i in range(edges.shape[1]):
            nearest = INFINITY
            for j in range(others.shape[1]):
                if fabs(others[row, j] - edges[row, i]) < nearest:
                    nearest = fabs(others[row, j] - edges[row, i])
            if low < edges[row, i] < high and nearest < INFINITY:
                largest = max(largest, nearest)
    return largest
