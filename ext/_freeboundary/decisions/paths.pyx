"""Brownian paths between straight pieces of boundary, with the crossings between steps drawn exactly."""

from libc.math cimport fabs, sqrt

from _freeboundary.numerics.interrupt cimport raise_if_interrupted
from _freeboundary.numerics.simd cimport vector_exp

import numpy as np

from _freeboundary.decisions.records import Walks


cdef enum:
    BATCH = 4096


cdef class Stream:
    """Random numbers from a method of numpy's Generator, fetched in batches. Ctrl-C is seen at each fetch."""

    cdef object draw
    cdef double[::1] batch
    cdef Py_ssize_t left

    def __init__(self, draw):
        self.draw, self.batch = draw, np.empty(BATCH)

    cdef inline double next(self) except? -1 nogil:
        if not self.left:
            with gil:
                self.draw(out=self.batch.base)
                raise_if_interrupted()
            self.left = BATCH
        self.left -= 1
        return self.batch[self.left]


def walk(
    const double[::1] edges, const double[:, :, ::1] lines, bint watched, const double[::1] drifts, rng,
    double[:, ::1] trace=None,
):
    """The stopping time, the verdict and the last x of a path for each drift.

    `lines[k, side]` is a boundary at the start and the end of step k; unless `watched`, only the end counts.
    `trace` receives x at the end of each step that a path completes.
    """
    cdef Stream normal = Stream(rng.standard_normal), uniform = Stream(rng.random)
    cdef Py_ssize_t count = drifts.shape[0], last = lines.shape[0] - 1, path, k = 0
    cdef double[::1] times = np.empty(count), ends = np.empty(count)
    cdef double[::1] lengths = np.diff(edges), sds = np.sqrt(lengths)
    cdef unsigned char[::1] verdicts = np.empty(count, np.uint8)
    cdef double x, moved, part, below, above
    cdef bint up = False
    with nogil:
        for path in range(count):
            x, part = 0, 1
            for k in range(last + 1):
                moved = x + drifts[path] * lengths[k] + sds[k] * normal.next()
                below, above = moved - lines[k, 0, 1], lines[k, 1, 1] - moved
                up = above <= below
                if watched:
                    below = _crossing(x - lines[k, 0, 0], below, lengths[k], normal, uniform)
                    above = _crossing(lines[k, 1, 0] - x, above, lengths[k], normal, uniform)
                    if min(below, above) <= 1:
                        up, part = above <= below, min(below, above)
                        x = lines[k, up, 0] + part * (lines[k, up, 1] - lines[k, up, 0])
                        break
                x = moved
                if k == last or (not watched and min(below, above) <= 0):
                    break
                if trace is not None:
                    trace[path, k] = x
            times[path], verdicts[path], ends[path] = edges[k + 1] - (1 - part) * lengths[k], up, x
    return Walks(times.base, verdicts.base.view(bool), ends.base)


cdef inline double _crossing(
    double start, double end, double length, Stream normal, Stream uniform
) except -1 nogil:
    """The part of a step after which a bridge at these distances from a line first touches it, or 2."""
    if start <= 0:
        return 0
    if start * end > 12 * length or (end > 0 and uniform.next() >= vector_exp(-2 * start * end / length)):
        return 2
    # The odds part/(1 - part) are inverse Gaussian; their inverse is one of two roots.
    cdef double ratio = fabs(end) / start, spread = normal.next() ** 2 * length / (2 * start * start)
    cdef double inverse = ratio + spread + sqrt(spread * (spread + 2 * ratio))
    if uniform.next() * (inverse + ratio) > inverse:
        inverse = ratio * ratio / inverse
    return 1 / (1 + inverse)
