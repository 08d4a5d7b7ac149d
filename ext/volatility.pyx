"""The test's coefficients along one time level: the gap m+ - m- in sigma, and the running cost.

Both are smooth in the signal, so on a fine mesh a Chebyshev series stands in for the filter.
"""

from libc.math cimport INFINITY, M_PI, NAN, cos, exp, fabs, log1p

from freeboundary._ext.filter cimport Filter, Sides
from freeboundary._ext.simd cimport Input, Output, vectorised

import numpy as np

cdef enum:
    RUNGS = 13
    FINEST = 384  # Every degree divides this, so one table of cosines serves them all.
    WIDTH = 200

cdef Py_ssize_t[RUNGS] DEGREES = [2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192]
cdef double[2 * FINEST] COSINES = [cos(M_PI * j / FINEST) for j in range(2 * FINEST)]
# A series covers this much more than was asked, so that a small move of the mesh can reuse it.
cdef double SLACK = 1.04


cdef vectorised _transform(Input samples, Input cosines, Output series, Py_ssize_t degree) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double weight
    for k in range(degree + 1):
        series[k] = 0
    for j in range(degree + 1):
        weight = samples[j] * (2.0 if 0 < j < degree else 1.0) / degree
        for k in range(degree + 1):
            series[k] += weight * cosines[j * WIDTH + k]
    series[0] /= 2
    series[degree] /= 2


cdef vectorised _clenshaw(
    Input series, Py_ssize_t degree, Input offset, double low, double high, Output out, Output spare,
    Py_ssize_t count,
) noexcept nogil:
    """Sum a series of even degree at every offset, two terms to a pass."""
    cdef Py_ssize_t i, k = degree - 1
    cdef double scale = 4 / (high - low), shift = -2 * (high + low) / (high - low), twice, later
    for i in range(count):
        out[i], spare[i] = series[degree], 0
    while k > 1:
        for i in range(count):
            twice = scale * offset[i] + shift
            spare[i] = later = series[k] - spare[i] + twice * out[i]
            out[i] = series[k - 1] - out[i] + twice * later
        k -= 2
    for i in range(count):
        twice = scale * offset[i] + shift
        out[i] = series[0] - out[i] + twice / 2 * (series[1] - spare[i] + twice * out[i])


cdef inline double _log_total(Sides sides) noexcept nogil:
    return max(sides.log_lower, sides.log_upper) + log1p(exp(-fabs(sides.log_upper - sides.log_lower)))


cdef class Volatility:
    """Points are offsets in the signal from the kink, at most `size` at a time and in rising order."""

    def __init__(self, test, Py_ssize_t size, double accuracy):
        self.decision, self.belief, self.cost, self.kink = test.decision, test.belief, test.cost, test.kink
        self.accuracy, self.fields, self.rung, self.t = accuracy, 1 + test.reweighted, 2, NAN
        self.samples, self.series = np.empty((4, max(size, WIDTH))), np.empty((2, WIDTH))
        self.cosines, self.filters = np.empty((WIDTH, WIDTH)), np.empty((max(size, WIDTH), 4))

    cdef void move_to(self, double t) noexcept nogil:
        cdef Sides sides
        cdef double before = self.centre, elapsed = t - self.t
        cdef bint started = elapsed == elapsed
        self.centre = self.decision.invert(t, self.kink, before + self.speed * elapsed if started else 0,
                                           &sides)
        self.speed = (self.centre - before) / elapsed if started and elapsed else 0
        self.t, self.low, self.high = t, INFINITY, -INFINITY
        self._convert(&sides, &self.centre, 1, &self.centre_gap, &self.centre_cost)

    cdef void evaluate(self, const double* offset, Py_ssize_t count, double* gap,
                       double* cost) noexcept nogil:
        """Fill `gap`, and `cost` too if it varies."""
        cdef double first = offset[0], last = offset[count - 1]
        cdef Py_ssize_t field
        if first < self.low or last > self.high or self.high - self.low > 2 * (last - first):
            self.low, self.high = SLACK * first, SLACK * last
            self.interpolating = self._fit(count)
        if not self.interpolating:
            self._sample(offset, count, gap, cost)
            return
        for field in range(self.fields):
            _clenshaw(&self.series[field, 0], self.degree, offset, self.low, self.high,
                      cost if field else gap, &self.samples[3, 0], count)

    cdef void _sample(self, const double* offset, Py_ssize_t count, double* gap, double* cost) noexcept nogil:
        cdef Py_ssize_t i
        cdef double* x = &self.samples[3, 0]
        cdef Sides* sides = <Sides*> &self.filters[0, 0]
        for i in range(count):
            x[i] = self.centre + offset[i]
        self.decision.fill(self.t, x, count, sides)
        self._convert(sides, x, count, gap, cost)

    cdef void _convert(self, Sides* sides, const double* x, Py_ssize_t count, double* gap,
                       double* cost) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            gap[i] = sides[i].mean_upper - sides[i].mean_lower
            cost[i] = self.cost if self.fields == 1 else _log_total(sides[i])
        if self.fields == 2:
            self.belief.fill(self.t, x, count, sides)
            for i in range(count):
                # An atom on the threshold can make the cost grow exponentially, long after the region
                # is too narrow to matter. A smooth ceiling keeps it in range.
                cost[i] = self.cost / (exp(cost[i] - _log_total(sides[i])) + 1e-40 * gap[i])

    cdef bint _fit(self, Py_ssize_t most) noexcept nogil:
        """Find a series of the lowest degree that resolves both fields, unless it needs `most` samples."""
        cdef Py_ssize_t j, k, field, stride
        while DEGREES[self.rung] < most:
            if self.degree != DEGREES[self.rung]:
                self.degree = DEGREES[self.rung]
                stride = FINEST // self.degree
                for j in range(self.degree + 1):
                    for k in range(self.degree + 1):
                        self.cosines[j, k] = COSINES[(self.degree - j) * k * stride % (2 * FINEST)]
            for j in range(self.degree + 1):
                self.samples[2, j] = (self.high + self.low + (self.high - self.low) * self.cosines[j, 1]) / 2
            self._sample(&self.samples[2, 0], self.degree + 1, &self.samples[0, 0], &self.samples[1, 0])
            for field in range(self.fields):
                _transform(&self.samples[field, 0], &self.cosines[0, 0], &self.series[field, 0], self.degree)
            if self._resolved(self.degree):
                self.rung -= self.rung > 0 and self._resolved(DEGREES[self.rung - 1])
                return True
            if self.rung == RUNGS - 1:
                break
            self.rung += 1
        return False

    cdef bint _resolved(self, Py_ssize_t degree) noexcept nogil:
        """Whether the terms from degree - 1 on are negligible; the error is a tenth of them or less."""
        cdef Py_ssize_t field, k
        cdef double tail, smallest
        for field in range(self.fields):
            tail, smallest = 0, INFINITY
            for k in range(self.degree + 1):
                smallest = min(smallest, self.samples[field, k])
                tail += fabs(self.series[field, k]) if k >= degree - 1 else 0
            if not tail <= 10 * self.accuracy * smallest:
                return False
        return True
