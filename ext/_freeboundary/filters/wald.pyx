"""The optimal test between two points, with no horizon.

Let the points be a unit apart, and let waiting cost c₀ when H0 is true and c₁ when H1 is. With A = 2c₀/fp
and B = 2c₁/fn, smooth fit and value matching at boundaries c ± w/2 from the kink come to

    A·w + B·exp(c)·S = 1 = B·w + A·exp(-c)·S,      S = 2·sinh(w/2).

Eliminating c leaves AB(S² - w²) + (A + B)·w = 1, which is convex in w.
"""

from libc.math cimport copysign, exp, fabs, log, log1p, sinh, sqrt

import numpy as np


cdef double _excess(double w) noexcept nogil:
    """S/w - 1."""
    cdef double square = w * w / 4
    if w < 0.1:
        return square / 6 * (1 + square / 20 * (1 + square / 42 * (1 + square / 72)))
    return 2 * sinh(w / 2) / w - 1


cdef double _width(double log_a, double log_b) noexcept nogil:
    cdef double total = exp(log_a) + exp(log_b), root = exp((log_a + log_b) / 2), excess, step
    cdef double w = min(1 / total, sqrt(sqrt(12) / root))
    if w < 1e-100:
        return w
    # Newton's method falls monotonically from any bound above the root.
    w = min(w, log(1 + (2 + w * w) * root * root) - log_a - log_b) if root < 1 else w
    for _ in range(100):
        excess = _excess(w)
        step = (root * w * excess) * (root * w * (2 + excess)) + total * w - 1
        step /= 2 * root * (root * (sinh(w) - w)) + total
        w -= step
        if fabs(step) < 1e-9 * min(w, 1):
            break
    return w


cdef double _centre(double w, double log_ratio) noexcept nogil:
    """c, given log(A/B), from a quadratic in exp(c) - 1."""
    cdef double ratio = exp(-fabs(log_ratio)), excess = _excess(w)
    cdef double pull = (1 - ratio) * excess / (1 + excess), linear = 2 * ratio + (1 - ratio) / (1 + excess)
    return copysign(log1p(2 * pull / (linear + sqrt(linear * linear + 4 * ratio * pull))), log_ratio)


def offsets(const double[::1] log_a, const double[::1] log_b):
    """Rows of the lower and the upper boundaries less the kink, one column for each (log A, log B)."""
    cdef double[:, ::1] out = np.empty((2, log_a.shape[0]))
    cdef double w, centre
    cdef Py_ssize_t i
    with nogil:
        for i in range(log_a.shape[0]):
            w = _width(log_a[i], log_b[i])
            centre = _centre(w, log_a[i] - log_b[i]) if w > 0 else 0
            out[0, i], out[1, i] = centre - w / 2, centre + w / 2
    return out.base
