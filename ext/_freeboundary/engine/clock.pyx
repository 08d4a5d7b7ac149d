"""The times of a stretch, as a smooth function of the fraction of its steps that have been taken."""

cimport cython
from libc.math cimport INFINITY, asinh, expm1, log1p, pow, sinh, sqrt

# A boundary is promised relative to the time that is left, so past the first steps those grow geometrically.
cdef double SWELL = 2


@cython.final
cdef class Clock:
    """Goes back from `end` to `start` in y = log((end + scale) / (t + scale)). `steps` are the fewest.

    Near the end y is the fraction to the power `grading`, and far from it the steps are equal in y, which
    suits a problem whose pace falls like 1/t. The map is the same for any number of steps, so levels nest.
    A `warp` moves the fractions first.

    With an infinite `scale` the time left is exactly the fraction to the power `grading`.

    With an infinite end nothing depends on time. The clock then counts a time that starts at `scale` and
    grows until the solution has settled; `grading` is the longest step.
    """

    def __init__(self, double start, double end, double scale, double grading, Py_ssize_t steps,
                 Spline warp=None):
        self.start, self.end, self.scale, self.grading = start, end, scale, grading
        self.steps, self.warp = steps, warp
        if start < end < INFINITY and scale < INFINITY:
            self.span = log1p((end - start) / (start + scale))
            self.swell = SWELL / (1 + self.span / 4) if grading > 1 else 1e-9
            self.bend = 1 + self.span / 2
            self.reach = expm1(grading * log1p(self.span / self.bend))

    def __reduce__(self):
        return Clock, (self.start, self.end, self.scale, self.grading, self.steps, self.warp)

    def with_steps(self, Py_ssize_t steps, Spline warp=None):
        return Clock(self.start, self.end, self.scale, self.grading, steps, warp or self.warp)

    cdef double unwarped(self, double fraction) noexcept nogil:
        if self.warp is None or not 0 < fraction < 1:
            return fraction
        return self.warp.at(self.warp.low + fraction * (self.warp.high - self.warp.low))

    cdef Instant at(self, double fraction) noexcept nogil:
        if fraction >= 1:
            return Instant(self.start, self.end - self.start, sqrt(self.span))
        cdef double y
        if self.scale == INFINITY:
            y = (self.end - self.start) * pow(fraction, self.grading)
            return Instant(self.end - y, y, 0)
        y = sinh(self.swell * self.unwarped(fraction)) / sinh(self.swell)
        y = self.reach * pow(y, self.grading)
        y = self.bend * expm1(log1p(y) / self.grading)
        return Instant(self.start + (self.start + self.scale) * expm1(self.span - y),
                       -(self.end + self.scale) * expm1(-y), sqrt(y))

    cpdef double fraction(self, double t) noexcept nogil:
        if not self.start < t or self.end == INFINITY:
            return 1
        if self.scale == INFINITY:
            return pow(max(self.end - t, 0.0) / (self.end - self.start), 1 / self.grading)
        cdef double y = log1p(max(self.end - t, 0.0) / (t + self.scale))
        cdef double even = pow(expm1(self.grading * log1p(y / self.bend)) / self.reach, 1 / self.grading)
        even = asinh(even * sinh(self.swell)) / self.swell
        if self.warp is None:
            return even
        return (self.warp.inverse(even) - self.warp.low) / (self.warp.high - self.warp.low)
