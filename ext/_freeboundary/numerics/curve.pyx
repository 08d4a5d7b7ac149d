"""Sums of exponentials of piecewise polynomials, and their convolution with a normal law.

Holding logs keeps the relative accuracy of far tails, and panels that grow away from the boundaries keep the
work of a look almost independent of how close the looks are.
"""

from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.math cimport INFINITY, M_PI, copysign, fabs, sqrt
from libc.string cimport memcpy

from _freeboundary.numerics.chebyshev cimport Basis, basis_of, tail, transform
from _freeboundary.numerics.simd cimport Output, vector_exp, vectorised

import numpy as np
from numpy.polynomial import chebyshev, legendre


cdef Basis BASIS = basis_of(NODES - 1, False)
cdef double GAUSS[NODES]
cdef double LOG_WEIGHTS[NODES]
cdef double TO_POWERS[NODES][NODES]

GAUSS = legendre.leggauss(NODES)[0]
LOG_WEIGHTS = np.log(legendre.leggauss(NODES)[1])
TO_POWERS = [np.pad(chebyshev.cheb2poly(row), (0, NODES - 1 - j)) for j, row in enumerate(np.eye(NODES))]

# A fit that is this good, and that three halvings have failed to improve, has met the noise in its samples.
cdef double NOISE = 1e-5
cdef double GROWTH = 6


cdef class Sampler:
    """Functions to fit. A subclass supplies `sample`."""

    cdef int sample(self, int which, const double* x, double* out) except -1 nogil:
        """Write the log of function `which` at the NODES points x."""
        raise NotImplementedError


cdef class Curve:
    """`accuracy` is that of the exponents; a Gauss rule spans at most `stride` standard deviations."""

    def __init__(self, double accuracy, double stride, bytes saved=b""):
        cdef const Panel* panels = <const Panel*> <const char*> saved
        cdef size_t i
        self.accuracy, self.stride = accuracy, stride
        for i in range(len(saved) // sizeof(Panel)):
            self.append(&panels[i])

    def __dealloc__(self):
        PyMem_RawFree(self.panels)

    def __reduce__(self):
        return Curve, (self.accuracy, self.stride, (<char*> self.panels)[:self.count * sizeof(Panel)])

    cdef int append(self, const Panel* panel) except -1 nogil:
        cdef void* larger
        if self.count == self.room:
            larger = PyMem_RawRealloc(self.panels, (2 * self.room + 4) * sizeof(Panel))
            if not larger:
                raise MemoryError
            self.panels, self.room = <Panel*> larger, 2 * self.room + 4
        memcpy(&self.panels[self.count], panel, sizeof(Panel))
        self.count += 1
        return 0

    cdef int fit(
        self, Sampler sampler, int which, double low, double high, double sign, double before=INFINITY,
        int patience=3,
    ) except -1 nogil:
        """Add sign·exp(function) on [low, high], halving until it is resolved."""
        cdef double middle = (low + high) / 2, half = (high - low) / 2, miss
        cdef double x[NODES]
        cdef double values[NODES]
        cdef Panel panel
        cdef int i
        if not low < middle < high:
            return 0
        for i in range(NODES):
            x[i] = middle + half * BASIS.points[i]
        sampler.sample(which, x, values)
        _interpolate(values, &panel, &miss)
        miss -= 1e-15 * (fabs(panel.level) + fabs(panel.tilt))
        if before / 4 < miss < NOISE:
            patience -= 1
        if miss > self.accuracy and patience and half > 1e-9 * fabs(middle):
            self.fit(sampler, which, low, middle, sign, miss, patience)
            return self.fit(sampler, which, middle, high, sign, miss, patience)
        panel.low, panel.high, panel.sign = low, high, sign
        return self.append(&panel)

    cdef int fit_graded(
        self, Sampler sampler, int which, double start, double end, double first
    ) except -1 nogil:
        """Add exp(function) on panels that grow from the length `first`, upwards or downwards."""
        cdef double edge
        while fabs(end - start) > 0:
            edge = end if fabs(end - start) < 2 * first else start + copysign(first, end - start)
            self.fit(sampler, which, min(start, edge), max(start, edge), 1)
            start, first = edge, GROWTH * first
        return 0

    cdef double blur(
        self, double x, double variance, double level, double floor,
        double low=-INFINITY, double high=INFINITY,
    ) noexcept nogil:
        """The integral of curve/exp(level) against N(x, variance) over [low, high], to within exp(floor)."""
        cdef double total = 0, sd = sqrt(variance), half, slope, centre, peak, reach, start, end, part
        cdef const Panel* panel
        cdef Py_ssize_t i, rules
        for i in range(self.count):
            panel = &self.panels[i]
            half = (panel.high - panel.low) / 2
            slope = panel.tilt / half
            centre = x + slope * variance
            peak = panel.level - level + panel.bend + slope * ((x + centre) / 2 - panel.low - half)
            if peak <= floor:
                continue
            reach = sd * sqrt(2 * (peak - floor))
            start, end = max(panel.low, low, centre - reach), min(panel.high, high, centre + reach)
            if start < end:
                rules = 1 + <Py_ssize_t> ((end - start) / self.stride * max(
                    1 / sd + sqrt(panel.bend) / half, fabs((start + end) / 2 - centre) / (6 * variance)))
                _integrate(panel, start, (end - start) / rules, rules, x, variance, level, &part)
                total += panel.sign * part
        return total / (sd * sqrt(2 * M_PI))


cdef vectorised _interpolate(const double* values, Panel* panel, double* miss) noexcept nogil:
    cdef double series[NODES]
    cdef int i, j
    transform(&BASIS, values, series)
    panel.level, panel.tilt, panel.bend = series[0], series[1], tail(series, NODES - 1, 2)
    for j in range(NODES):
        panel.powers[j] = 0
    for i in range(1, NODES):
        for j in range(NODES):
            panel.powers[j] += TO_POWERS[i][j] * series[i]
    miss[0] = tail(series, NODES - 1, NODES - 2)


cdef inline double _polynomial(const double* c, double z) noexcept nogil:
    cdef double z2 = z * z, z4 = z2 * z2
    return (
        (c[0] + z * c[1] + z2 * (c[2] + z * c[3])) + z4 * (c[4] + z * c[5] + z2 * (c[6] + z * c[7]))
        + z4 * z4 * ((c[8] + z * c[9] + z2 * (c[10] + z * c[11]))
                     + z4 * (c[12] + z * c[13] + z2 * (c[14] + z * c[15])))
    )


cdef vectorised _integrate(
    const Panel* panel, double start, double length, Py_ssize_t rules, double x, double variance,
    double level, Output total,
) noexcept nogil:
    cdef double half = (panel.high - panel.low) / 2, scale = 1 / half, fall = 0.5 / variance, step
    cdef double from_x = start - x, from_middle = start - panel.low - half, base = panel.level - level
    cdef double sums[NODES]
    cdef Py_ssize_t rule
    cdef int i
    for i in range(NODES):
        sums[i] = 0
    for rule in range(rules):
        for i in range(NODES):
            step = length * (rule + 0.5 + 0.5 * GAUSS[i])
            sums[i] += vector_exp(
                base + _polynomial(panel.powers, (from_middle + step) * scale)
                - fall * (from_x + step) * (from_x + step) + LOG_WEIGHTS[i]
            )
    total[0] = 0
    for i in range(NODES):
        total[0] += sums[i] * length / 2


cdef void gauss_points(
    const Panel* panel, double low, double high, double* x, double* exponent
) noexcept nogil:
    """Gauss's nodes on part of a panel, and the logs of the curve there times his weights on [-1, 1]."""
    cdef int i
    for i in range(NODES):
        x[i] = (low + high) / 2 + (high - low) / 2 * GAUSS[i]
        exponent[i] = panel.level + LOG_WEIGHTS[i] + _polynomial(
            panel.powers, (2 * x[i] - panel.low - panel.high) / (panel.high - panel.low))
