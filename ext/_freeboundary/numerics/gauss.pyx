"""Gauss rules: Legendre's, and that of any discrete measure."""

from libc.math cimport INFINITY, copysign, exp, fabs, log, sqrt

from scipy.special import roots_legendre


cdef double LEGENDRE[LONGEST + 1][2 * LONGEST]
cdef bint tabulated = False


cdef const double* legendre(int size) noexcept nogil:
    """The nodes on [0, 1], then the logs of the weights. The size is a multiple of 4."""
    return LEGENDRE[size]


cdef int tabulate_legendre() except -1:
    """Call this before `legendre`. It takes milliseconds, so it waits for the first density."""
    global tabulated
    cdef const double[::1] nodes, weights
    cdef int size, j
    if not tabulated:
        for size in range(4, LONGEST + 1, 4):
            nodes, weights = roots_legendre(size)
            for j in range(size):
                LEGENDRE[size][j], LEGENDRE[size][size + j] = (1 + nodes[j]) / 2, log(weights[j] / 2)
        tabulated = True
    return 0


cdef int _lanczos(const double* u, double* vector, int size, double* diagonal, double* beside) noexcept nogil:
    """The Jacobi matrix of the weights vector² at u. It is smaller than ORDER if fewer points suffice."""
    cdef double before[CAPACITY]
    cdef double centre, square, norm = 0, inverse
    cdef int j, k
    for j in range(size):
        before[j] = 0
    for k in range(ORDER):
        centre = square = 0
        for j in range(size):
            before[j] = u[j] * vector[j] - norm * before[j]
            centre += before[j] * vector[j]
        for j in range(size):
            before[j] -= centre * vector[j]
            square += before[j] * before[j]
        norm = sqrt(square)
        diagonal[k], beside[k], inverse = centre, norm, 1 / norm
        if norm < 1e-12:
            return k + 1
        for j in range(size):
            vector[j], before[j] = before[j] * inverse, vector[j]
    return ORDER


cdef void _diagonalise(double* diagonal, double* beside, double* first, int size) noexcept nogil:
    """Implicit QR with Wilkinson's shift on a matrix of norm about 1, carrying one eigenvector row.

    LAPACK's dstev must carry every row, which makes a solve with 100,000 draws 1.7 times as slow.
    """
    cdef int last = size - 1, start, k
    cdef double half, pivot, bulge, radius, c, s, turn
    while last > 0:
        start = last
        while start > 0 and fabs(beside[start - 1]) > 1e-16:
            start -= 1
        if start == last:
            last -= 1
            continue
        half, bulge = (diagonal[last - 1] - diagonal[last]) / 2, beside[last - 1]
        pivot = diagonal[start] - diagonal[last]
        pivot += bulge * bulge / (half + copysign(sqrt(half * half + bulge * bulge), half))
        bulge = beside[start]
        for k in range(start, last):
            radius = sqrt(pivot * pivot + bulge * bulge)
            c, s = (pivot / radius, bulge / radius) if radius > 1e-150 else (1.0, 0.0)
            if k > start:
                beside[k - 1] = radius
            turn = s * (diagonal[k + 1] - diagonal[k]) + 2 * c * beside[k]
            diagonal[k] += s * turn
            diagonal[k + 1] -= s * turn
            pivot = beside[k] = c * turn - beside[k]
            first[k], first[k + 1] = c * first[k] + s * first[k + 1], c * first[k + 1] - s * first[k]
            bulge = s * beside[k + 1]
            beside[k + 1] *= c


cdef void compress(Quadrature* rule) noexcept nogil:
    """Replace a rule by its own Gauss rule of at most ORDER points."""
    cdef double u[CAPACITY]
    cdef double vector[CAPACITY]
    cdef double diagonal[ORDER]
    cdef double beside[ORDER]
    cdef double low = INFINITY, high = -INFINITY, top = -INFINITY, total = 0, half
    cdef int j
    if rule.size <= ORDER:
        return
    for j in range(rule.size):
        low, high, top = min(low, rule.y[j]), max(high, rule.y[j]), max(top, rule.log_weight[j])
    half = (high - low) / 2
    for j in range(rule.size):
        u[j] = (rule.y[j] - low) / half - 1 if half else 0
        vector[j] = exp((rule.log_weight[j] - top) / 2)
        total += vector[j] * vector[j]
    for j in range(rule.size):
        vector[j] /= sqrt(total)
    rule.size = _lanczos(u, vector, rule.size, diagonal, beside)
    for j in range(rule.size):
        vector[j] = j == 0
    _diagonalise(diagonal, beside, vector, rule.size)
    for j in range(rule.size):
        rule.y[j] = low + half * min(max(diagonal[j] + 1, 0), 2)
        rule.log_weight[j] = top + log(total * vector[j] * vector[j])
