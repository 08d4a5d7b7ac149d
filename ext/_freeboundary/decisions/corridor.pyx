"""What a sample of two boundaries says about when paths leave them, whatever the drift."""

from libc.math cimport INFINITY, M_PI, ceil, fabs, hypot, log

import numpy as np


# What one panel may span: in log t, in the clock ∫dt/width², and in the log of the width.
cdef double AGE = 1.0, CLOCK = 0.9, NARROWING = 0.7


cdef inline double _clock(const double[::1] t, const double[::1] width, Py_ssize_t i) noexcept:
    """Exact between straight boundaries."""
    return (t[i + 1] - t[i]) / (width[i] * width[i + 1]) if min(width[i], width[i + 1]) > 0 else INFINITY


def first_exit(
    const double[::1] t, const double[:, :] boundaries, const double[::1] heights, double speed, double tol
):
    """The last index before which almost no path has left, or -1; `heights` are log-densities."""
    cdef double least = log(tol) - 4
    cdef Py_ssize_t i
    for i in range(t.shape[0] - 2):
        if heights[i] > least or min(-boundaries[0, i], boundaries[1, i]) <= 2 * speed * t[i]:
            return i - 1
    return t.shape[0] - 3


def last_survivor(const double[::1] t, const double[::1] width, Py_ssize_t first, double tol):
    """The first interval by whose end almost every path has left, and whether it is too long to say when.

    Survivors die out at the rate π²/2 in the clock, less half the rate at which the width grows.
    """
    cdef double decay = 0, enough = 4 - log(tol), clock
    cdef Py_ssize_t i
    for i in range(first, t.shape[0] - 1):
        clock = _clock(t, width, i)
        decay = max(decay + M_PI * M_PI / 2 * clock - log(max(width[i + 1] / width[i], 1)) / 2, 0)
        if clock == INFINITY or decay > enough:
            return i, clock > 3 * CLOCK
    return None, False


def even_edges(const double[::1] t, const double[::1] width):
    """0, and then edges from t[0] to t[-1] that share out evenly what a panel may span."""
    cdef double[::1] need = np.zeros(t.shape[0])
    cdef Py_ssize_t last = t.shape[0] - 1, i, k
    cdef double share, goal
    for i in range(last):
        # A jump counts for little here. It gets its panels once it has been located.
        share = hypot(log(t[i + 1] / t[i]) / AGE, min(fabs(log(width[i + 1] / width[i])), 0.5) / NARROWING)
        need[i + 1] = need[i] + max(share, _clock(t, width, i) / CLOCK)
    cdef Py_ssize_t panels = <Py_ssize_t> ceil(need[last])
    cdef double[::1] edges = np.zeros(panels + 2)
    i = 0
    for k in range(panels):
        goal = need[last] * k / panels
        while need[i + 1] <= goal:
            i += 1
        edges[k + 1] = t[i] + (t[i + 1] - t[i]) * (goal - need[i]) / (need[i + 1] - need[i])
    edges[panels + 1] = t[last]
    return edges.base
