from _freeboundary.numerics.gauss cimport Quadrature


cdef enum:
    TERMS = 32
    ELLIPSES = 12

cdef struct Panel:
    # A density on y = low + width·v, 0 <= v <= 1. Its log, per unit of v, is a Chebyshev series,
    # which lies within roughness[0] of level + slope·v - curvature·v²/2.
    double low, width
    double level, slope, curvature
    double roughness[ELLIPSES]
    double series[TERMS]
    int terms


cdef void prepare(Panel* panel, double low, double high, const double* series) noexcept nogil
cdef bint add_points(const Panel* panel, double t, double least_x, double most_x, double digits,
                     int degree, Quadrature* rule) noexcept nogil
cdef bint resolves(double tilt, double bend, int degree, double digits) noexcept nogil


cdef inline double summit(double slope, double inverse_curvature, double low, double high) noexcept nogil:
    """Where slope·v - curvature·v²/2 is highest on [low, high]."""
    return min(max(slope * inverse_curvature, low), high)
