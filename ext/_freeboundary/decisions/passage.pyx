"""The first passage of a Brownian motion through two moving boundaries, for all drifts at once.

The density of leaving through boundary y at time t is R(t)/t times the density of X at (t, y(t)), and the
rate R does not depend on the drift. A bridge from the origin to a point on a boundary has certainly left by
then, which gives Fortet's equation 1 = Σ ∫ R(s)/s · (the bridge's density at (s, y(s))) ds. It is solved by
collocation with a polynomial on each panel, and needs no derivative of the boundaries.
"""

from libc.math cimport M_PI, fabs, log, sqrt

from _freeboundary.numerics.interrupt cimport allow_interrupt
from _freeboundary.numerics.simd cimport Input, Output, vector_exp, vectorised

import numpy as np
from numpy.polynomial import legendre


cdef enum:
    TERMS = 8
    UNKNOWNS = 2 * TERMS
    SHAPE = 9
    NODES = 16

cdef double POINTS[TERMS]
cdef double GAUSS[NODES]
cdef double WEIGHTS[NODES]
POINTS = legendre.leggauss(TERMS)[0]
GAUSS = legendre.leggauss(NODES)[0]
WEIGHTS = legendre.leggauss(NODES)[1]

# The last two Legendre terms of the rate, per unit of its last two powers, scaled to the mass that they move.
cdef double TAIL[2]
TAIL = [legendre.poly2leg([0] * k + [1])[k] / scale for k, scale in ((TERMS - 2, 50), (TERMS - 1, 10))]

# The change in the kernel's exponent that one Gauss rule copes with.
cdef double STEEP = 25


cdef struct Source:
    # A boundary on one panel, up to the point z that lies `ago` before the target at time t. `gap` is its
    # distance from the bridge's mean, in powers of the step from z, so that nothing cancels at small lags.
    double t
    double z
    double ago
    double speed
    double gap[SHAPE]
    # An exponent beyond which the kernel is negligible.
    double vanished


def rates(const double[::1] edges, const double[:, :, ::1] shapes, double tol):
    """R as TERMS powers of z in [-1, 1] for each side and panel, given the boundaries as SHAPE powers."""
    cdef Py_ssize_t panels = shapes.shape[1], k, work = 0
    cdef double[:, :, ::1] rate = np.empty((2, panels, TERMS))
    # For each panel and side at the Gauss nodes: the time left in the panel, 1/s, the boundary and the mass.
    cdef double[:, :, :, ::1] history = np.empty((panels, 2, 4, NODES))
    cdef double system[UNKNOWNS][UNKNOWNS + 1]
    cdef double vanished = 8 - log(tol)
    cdef int row, side, i
    with nogil:
        for k in range(panels):
            for row in range(UNKNOWNS):
                _equation(edges, shapes, rate, history, vanished, k, row, system[row])
            _eliminate(system)
            for side in range(2):
                for i in range(TERMS):
                    rate[side, k, i] = system[side * TERMS + i][UNKNOWNS]
                _record(&edges[k], &shapes[side, k, 0], &rate[side, k, 0], &history[k, side, 0, 0])
            allow_interrupt(&work, 2 * k * UNKNOWNS * NODES)
    return rate.base


def tally(const double[::1] edges, const double[:, :, ::1] rate, const double[:, :, :, ::1] logs, double tol):
    """The masses that leave at the Gauss nodes, given the log-densities there by law, side and panel.

    With them come, for each panel, the mass that is in doubt and the most that a log-density bends.
    """
    cdef double[:, :, :, ::1] masses = np.empty_like(logs)
    cdef double[::1] doubt = np.zeros(rate.shape[1]), bends = np.zeros(rate.shape[1])
    # By law: the mass so far, and the time that it took.
    cdef double[:, ::1] sums = np.zeros((logs.shape[0], 2))
    cdef double weights[NODES]
    cdef double values[NODES]
    cdef double half, t, tail, weight, mass, bend, peak, least = log(tol) - 5
    cdef Py_ssize_t k, law, side, i
    with nogil:
        for k in range(rate.shape[1]):
            half = (edges[k + 1] - edges[k]) / 2
            for i in range(NODES):
                t = edges[k] + half * (1 + GAUSS[i])
                weights[i] = half * WEIGHTS[i] / (t * sqrt(2 * M_PI * t))
            for side in range(2):
                for i in range(NODES):
                    values[i] = max(_horner(&rate[side, k, 0], TERMS, GAUSS[i]), 0)
                tail = fabs(TAIL[0] * rate[side, k, TERMS - 2]) + fabs(TAIL[1] * rate[side, k, TERMS - 1])
                for law in range(logs.shape[0]):
                    _weigh(&logs[law, side, k, 0], weights, values, &masses[law, side, k, 0], &weight, &bend)
                    mass = _sum(&masses[law, side, k, 0])
                    sums[law, 0] += mass
                    sums[law, 1] += mass * edges[k + 1]
                    # Late mass counts for more in the expected time.
                    doubt[k] = max(doubt[k], weight * tail * _lateness(edges[k + 1], &sums[law, 0]))
                    # The nodes may all lie in the tails of a narrow bell, but its bend gives it away.
                    if k and bend > bends[k]:
                        peak = logs[law, side, k, 0]
                        for i in range(NODES):
                            peak = max(peak, logs[law, side, k, i])
                        bends[k] = bend if peak + bend / 10 > least else bends[k]
    return masses.base, doubt.base, bends.base


cdef inline double _lateness(double t, const double* sums) noexcept nogil:
    """t over the mean time of the mass so far, within limits."""
    return min(t * sums[0] / sums[1], 30) if sums[1] > 0 else 1


cdef vectorised _weigh(
    Input logs, Input weights, Input values, Output masses, Output weight, Output bend
) noexcept nogil:
    """`bend` is minus the second Legendre term of the logs."""
    cdef double weighted[NODES]
    cdef double bent[NODES]
    cdef int i
    for i in range(NODES):
        weighted[i] = weights[i] * vector_exp(logs[i])
        masses[i] = weighted[i] * values[i]
        bent[i] = logs[i] * 1.25 * WEIGHTS[i] * (1 - 3 * GAUSS[i] * GAUSS[i])
    weight[0], bend[0] = _sum(weighted), _sum(bent)


cdef inline void _equation(
    const double[::1] edges, const double[:, :, ::1] shapes, double[:, :, ::1] rate,
    double[:, :, :, ::1] history, double vanished, Py_ssize_t k, int index, double* row,
) noexcept nogil:
    """Fortet's equation at one of the collocation points of panel k."""
    cdef int own = index // TERMS
    cdef double z = POINTS[index % TERMS]
    cdef double into = (edges[k + 1] - edges[k]) * (1 + z) / 2, known = 0, part, length, ago
    cdef double t = edges[k] + into, x = _horner(&shapes[own, k, 0], SHAPE, z)
    cdef double moments[TERMS]
    cdef Source source
    cdef Py_ssize_t j
    cdef int side, i
    source.t, source.vanished = t, vanished
    for j in range(k + 1):
        length, ago = edges[j + 1] - edges[j], (edges[k] - edges[j + 1]) + into
        if ago > length / 8:
            _distant(&history[j, 0, 0, 0], ago, t, x, &part)
            known += part
            continue
        source.z, source.ago, source.speed = z if j == k else 1, max(ago, 0), 2 / length
        for side in range(2):
            _aim(&source, &shapes[side, j, 0], x)
            if j == k and side == own:
                source.gap[0] = 0
            for i in range(TERMS):
                moments[i] = 0
            _nearby(&source, sqrt(source.ago), sqrt(into if j == k else ago + length), moments, 0)
            for i in range(TERMS):
                if j == k:
                    row[side * TERMS + i] = moments[i]
                else:
                    known += moments[i] * rate[side, j, i]
    row[UNKNOWNS] = sqrt(2 * M_PI / t) - known


cdef inline void _aim(Source* source, const double* shape, double x) noexcept nogil:
    cdef int i, j
    for i in range(SHAPE):
        source.gap[i] = shape[i]
    for j in range(SHAPE - 1):
        for i in range(SHAPE - 2, j - 1, -1):
            source.gap[i] += source.z * source.gap[i + 1]
    source.gap[0] += source.ago * x / source.t - x
    source.gap[1] -= x / (source.t * source.speed)


cdef inline double _horner(const double* powers, int count, double z) noexcept nogil:
    cdef double total = powers[count - 1]
    cdef int i
    for i in range(count - 2, -1, -1):
        total = total * z + powers[i]
    return total


cdef void _record(const double* ends, const double* shape, const double* rate, double* out) noexcept nogil:
    cdef double start = ends[0], half = (ends[1] - start) / 2, inverse
    cdef int i
    for i in range(NODES):
        inverse = 1 / (start + half * (1 + GAUSS[i]))
        out[i], out[NODES + i] = half * (1 - GAUSS[i]), inverse
        out[2 * NODES + i] = _horner(shape, SHAPE, GAUSS[i])
        out[3 * NODES + i] = half * WEIGHTS[i] * _horner(rate, TERMS, GAUSS[i]) * inverse * sqrt(inverse)


cdef vectorised _distant(Input history, double ago, double t, double x, Output total) noexcept nogil:
    """Both sides of a panel that is far enough back for its own Gauss rule."""
    cdef double terms[NODES]
    cdef double lag, inverse, line, fall, below, above
    cdef int i
    for i in range(NODES):
        lag = ago + history[i]
        inverse, line = 1 / lag, x - lag * (x / t)
        fall = -0.5 * t * history[NODES + i] * inverse
        below, above = history[2 * NODES + i] - line, history[6 * NODES + i] - line
        terms[i] = sqrt(inverse) * (
            history[3 * NODES + i] * vector_exp(fall * below * below)
            + history[7 * NODES + i] * vector_exp(fall * above * above)
        )
    total[0] = _sum(terms)


cdef inline double _sum(const double* v) noexcept nogil:
    cdef double quarter[4]
    cdef int i
    for i in range(4):
        quarter[i] = (v[i] + v[i + 4]) + (v[i + 8] + v[i + 12])
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])


cdef void _nearby(const Source* source, double low, double high, double* moments, int depth) noexcept nogil:
    """Integrate over the root of the lag, which removes the singularity; halve where it is steep."""
    cdef double centre = (low + high) / 2
    cdef double near = _exponent(source, low), middle = _exponent(source, centre)
    cdef double far = _exponent(source, high), least = min(near, middle, far)
    if least > source.vanished:
        return
    # Where the kernel rises from nothing at one end, what counts is how abruptly it does so.
    cdef bint abrupt = near - least > STEEP and middle < source.vanished / 3
    if depth < 50 and (abrupt or max(middle, far) - least > STEEP):
        _nearby(source, low, centre, moments, depth + 1)
        _nearby(source, centre, high, moments, depth + 1)
    else:
        _moments(source, low, high, moments)


cdef inline double _exponent(const Source* source, double root) noexcept nogil:
    cdef double lag = root * root, gap = _horner(source.gap, SHAPE, (source.ago - lag) * source.speed)
    return 0.5 * gap * gap * source.t / max(lag * (source.t - lag), 1e-300)


cdef vectorised _moments(const Source* source, double low, double high, Output moments) noexcept nogil:
    cdef double z[NODES]
    cdef double terms[NODES]
    cdef double half = (high - low) / 2, t = source.t, root, lag, both, inverse, step, gap
    cdef int i, power
    for i in range(NODES):
        root = low + half * (1 + GAUSS[i])
        lag = root * root
        both, step = 1 / (lag * (t - lag)), (source.ago - lag) * source.speed
        inverse, gap, z[i] = both * lag, _horner(source.gap, SHAPE, step), source.z + step
        terms[i] = 2 * half * WEIGHTS[i] * inverse * sqrt(inverse) * vector_exp(-0.5 * t * gap * gap * both)
    for power in range(TERMS):
        moments[power] += _sum(terms)
        for i in range(NODES):
            terms[i] *= z[i]


cdef vectorised _eliminate(double[UNKNOWNS][UNKNOWNS + 1] system) noexcept nogil:
    """Gauss-Jordan elimination with pivoting, which leaves the solution in the last column."""
    cdef double pivot[UNKNOWNS + 1]
    cdef double factor
    cdef int column, row, best, i
    for column in range(UNKNOWNS):
        best = column
        for row in range(column + 1, UNKNOWNS):
            if fabs(system[row][column]) > fabs(system[best][column]):
                best = row
        factor = 1 / system[best][column]
        for i in range(UNKNOWNS + 1):
            pivot[i], system[best][i] = system[best][i] * factor, system[column][i]
        for row in range(UNKNOWNS):
            factor = system[row][column]
            for i in range(UNKNOWNS + 1):
                system[row][i] -= factor * pivot[i]
        for i in range(UNKNOWNS + 1):
            system[column][i] = pivot[i]
