"""Quadrature of a smooth piece of density against the likelihood, exp(xy - ty²/2).

A function that is exp(g) times larger on the Bernstein ellipse ρ than on [-1, 1] lies within about
exp(g)·ρ^-n of a polynomial of degree below n. That bound sizes every rule. Accuracies (`digits`) are in nats.
"""

from libc.math cimport INFINITY, ceil, fabs, log, sqrt

from _freeboundary.numerics.chebyshev cimport clenshaw
from _freeboundary.numerics.gauss cimport LONGEST, Quadrature, legendre
from _freeboundary.numerics.simd cimport Input, Output, vectorised


cdef double[ELLIPSES] RHO = [1, 1.15, 1.3, 1.5, 1.75, 2.1, 2.6, 3.3, 4.5, 7, 14, 50]
cdef double[ELLIPSES] AXIS = [(RHO[e] + 1 / RHO[e]) / 2 for e in range(ELLIPSES)]
cdef double[ELLIPSES] PER_LOG = [1 / log(RHO[e]) for e in range(ELLIPSES)]


cdef void prepare(Panel* panel, double low, double high, const double* series) noexcept nogil:
    cdef double concave = min(series[2], 0), power
    cdef int e, k
    panel.low, panel.width, panel.terms = low, high - low, 1
    panel.level = series[0] - series[1] + concave
    panel.slope, panel.curvature = 2 * series[1] - 8 * concave, -16 * concave
    for k in range(TERMS):
        panel.series[k] = series[k]
        if series[k]:
            panel.terms = k + 1
    for e in range(ELLIPSES):
        power = RHO[e] * RHO[e]
        panel.roughness[e] = (series[2] - concave) * (power + 1) / 2
        for k in range(3, panel.terms):
            power *= RHO[e]
            panel.roughness[e] += fabs(series[k]) * (power + 1) / 2


cdef inline double _growth(double tilt, double bend, double axis) noexcept nogil:
    """Bound g for exp(au - bend·u²), |a| <= tilt, on the ellipse with this semi-major axis."""
    cdef double minor = axis * axis - 1
    return max(bend * minor, tilt * (axis - 1) - bend * minor)


cdef bint resolves(double tilt, double bend, int degree, double digits) noexcept nogil:
    """Whether a polynomial of this degree matches exp(au - bend·u²) on [-1, 1] for all |a| <= tilt."""
    cdef int e
    for e in range(ELLIPSES - 1, 0, -1):
        if (_growth(tilt, bend, AXIS[e]) + digits) * PER_LOG[e] <= degree + 1:
            return True
    return False


cdef double _degree(const Panel* panel, double share, double tilt, double bend, double digits) noexcept nogil:
    """The degree that matches the whole integrand on a window that is this share of the panel."""
    cdef double best = INFINITY
    cdef int e, outer = 0
    for e in range(1, ELLIPSES):
        while outer < e and AXIS[outer] < 1 + share * (AXIS[e] - 1):
            outer += 1
        best = min(best, (_growth(tilt, bend, AXIS[e]) + panel.roughness[outer] + digits) * PER_LOG[e])
    return best


cdef inline double _reach(double slope, double curvature, double drop) noexcept nogil:
    """How far from its summit a parabola has fallen by `drop`."""
    return 2 * drop / (fabs(slope) + sqrt(slope * slope + 2 * curvature * drop))


cdef vectorised _evaluate(const Panel* panel, double start, double share, int size, Input nodes, Output y,
                          Output log_weight) noexcept nogil:
    cdef double v[LONGEST]
    cdef double level = log(share), low = panel.low, width = panel.width
    cdef int j
    for j in range(size):
        v[j] = start + share * nodes[j]
        y[j] = low + width * v[j]
    clenshaw(panel.series, panel.terms - 1, 0, 1, v, size, log_weight)
    for j in range(size):
        log_weight[j] += nodes[size + j] + level


cdef bint add_points(const Panel* panel, double t, double least_x, double most_x, double digits,
                     int degree, Quadrature* rule) noexcept nogil:
    """Append a Legendre rule on the window that matters, with room for a polynomial factor of this degree.

    Return False, and append nothing, if no one rule serves the whole range of x.
    """
    cdef double curvature = panel.curvature + t * panel.width * panel.width + 1e-300
    cdef double least = panel.slope + (least_x - t * panel.low) * panel.width
    cdef double most = panel.slope + (most_x - t * panel.low) * panel.width
    cdef double first = summit(least, 1 / curvature, 0, 1), last = summit(most, 1 / curvature, 0, 1)
    digits += 2 * min(degree, 2)  # A factor of y is small where a falling integrand has its weight.
    cdef double drop = digits + 2 * panel.roughness[0] + 2
    cdef double left = min(first, _reach(least - curvature * first if first == 1 else 0, curvature, drop))
    cdef double right = min(1 - last, _reach(most if last == 0 else 0, curvature, drop))
    cdef double start = first - left, share = max(last - first + left + right, 1e-300)
    cdef double centre = curvature * (start + share / 2)
    cdef double tilt = max(fabs(least - centre), fabs(most - centre)) * share / 2
    cdef double needed = (_degree(panel, share, tilt, curvature * share * share / 8, digits) + degree) / 2
    cdef int size = 4 * <int> ceil(needed / 4) if needed < LONGEST else LONGEST
    if needed >= LONGEST and least_x < most_x:
        return False
    _evaluate(panel, start, share, size, legendre(size), &rule.y[rule.size], &rule.log_weight[rule.size])
    rule.size += size
    return True
