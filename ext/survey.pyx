"""What a stopping problem's mesh needs to know: how far the process goes, and where a function breaks."""

from libc.math cimport INFINITY, fabs, sqrt

import numpy as np

cdef enum:
    RATES = 8
    WINDOW = 8

cdef double ROUNDING = 2e-14


def reach(const double[::1] x, const double[::1] variance, const double[::1] drift,
          const double[::1] discount, double horizon, Py_ssize_t origin, Py_ssize_t last, double depth):
    """The first index from `origin` towards `last` that has a discounted chance below exp(-depth) of being hit.

    For any rate, P(hit by the horizon) <= exp(rate * horizon) E exp(-rate * hitting time), and the WKB
    approximation gives that transform as an integral along the way. It stops at a value that is not finite.
    """
    cdef Py_ssize_t step = 1 if last > origin else -1, i = origin, k
    cdef Py_ssize_t rates = RATES if horizon < INFINITY else 1
    cdef double[RATES] rate, action
    cdef double dx, spread, outward, killing, root, best
    for k in range(rates):
        action[k] = -0.5 * 3.0 ** k if k else 0
        rate[k] = -action[k] / horizon
    while i != last:
        dx, spread = fabs(x[i + step] - x[i]), (variance[i] + variance[i + step]) / 2
        outward = step * (drift[i] + drift[i + step]) / 2 - (variance[i + step] - variance[i]) / (4 * dx)
        killing = max((discount[i] + discount[i + step]) / 2, 0.0)
        i += step
        if not fabs(spread + outward + killing) < INFINITY:
            break
        best = 0
        for k in range(rates):
            root = sqrt(outward * outward + 2 * (rate[k] + killing) * spread)
            if outward > 0:
                action[k] += dx * 2 * (rate[k] + killing) / (root + outward)
            else:
                action[k] += dx * (root - outward) / spread if spread else INFINITY
            best = max(best, action[k])
        if best >= depth:
            break
    return i


def spikes(const double[:, ::1] x, const double[:, ::1] f, const double[::1] size):
    """Where the fourth differences of each row of f stand out from their neighbours and from rounding.

    `x` has one row or as many as f, and `size` is the magnitude of f that sets the rounding in each row.
    Each find is (row, low, high, crossing, turn, strength, size nearby): a bracket around it, where the lines
    on its two sides cross, the change in slope, and the fourth difference.
    """
    cdef Py_ssize_t n = f.shape[1], row, i, j, order
    cdef double[:, ::1] work = np.empty((2, n))
    cdef double* table = &work[0, 0]
    cdef double* spike = &work[1, 0]
    cdef const double* at
    cdef const double* y
    cdef double width, before, after, near
    found = []
    for row in range(f.shape[0]):
        at, y = &x[row % x.shape[0], 0], &f[row, 0]
        for i in range(n - 1):
            table[i] = (y[i + 1] - y[i]) / (at[i + 1] - at[i])
        for order in range(2, 5):
            for i in range(n - order):
                table[i] = (table[i + 1] - table[i]) / (at[i + order] - at[i])
        for i in range(n - 4):
            width = (at[i + 4] - at[i]) * (at[i + 4] - at[i])
            spike[i] = fabs(table[i]) * width * width / 64
        for i in range(1, n - 5):
            if spike[i] <= ROUNDING * (size[row] + fabs(y[i])) or not _stands_out(spike, i, n - 4):
                continue
            before = (y[i] - y[i - 1]) / (at[i] - at[i - 1])
            after = (y[i + 5] - y[i + 4]) / (at[i + 5] - at[i + 4])
            near = 0
            for j in range(max(i - WINDOW, 0), min(i + 5 + WINDOW, n)):
                near = max(near, fabs(y[j]))
            if spike[i] > ROUNDING * (near + fabs(at[i]) * (fabs(before) + fabs(after))):
                width = (y[i + 4] - y[i] - after * (at[i + 4] - at[i])) / (before - after)
                found.append((row, at[i - 1], at[i + 5], at[i] + width, after - before, spike[i], near))
    return found


cdef bint _stands_out(const double* spike, Py_ssize_t i, Py_ssize_t count) noexcept nogil:
    """Whether this is the highest of the four spikes that one break makes, and far above a calm stretch."""
    cdef Py_ssize_t j
    for j in range(1, 4):
        if (i >= j and spike[i - j] >= spike[i]) or (i + j < count and spike[i + j] > spike[i]):
            return False
    for j in range(max(i - WINDOW, 0), min(i + WINDOW, count - 2)):
        if 30 * max(spike[j], spike[j + 1], spike[j + 2]) < spike[i]:
            return True
    return False
