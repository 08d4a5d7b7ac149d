"""Where to put a moving boundary next: a prediction from earlier steps, and a search from there."""

from libc.math cimport INFINITY, fabs


cdef enum:
    MEMORY = 4  # Earlier steps from which the next boundary is predicted.


cdef struct Search:
    # A safeguarded secant search for the log width at which the mesh fits its own contact set.
    double low
    double high
    double miss
    double move


cdef inline double next_move(Search* search, double at, double miss) noexcept nogil:
    cdef double move = miss, response
    if search.move:
        response = (search.miss - miss) / search.move
        if response > 0.2:
            move /= min(response, 50.0)
        elif miss * search.move > 0:  # Past the guard cells the miss stays put, so stride out.
            move += max(-1.0, min(2 * search.move, 1.0))
    if miss > 0:
        search.low = at
    else:
        search.high = at
    if search.high - search.low < fabs(miss) / 100:  # The other side's moves have spoilt the bracket.
        search.low, search.high, move = -INFINITY, INFINITY, miss
    elif not search.low <= at + move <= search.high:
        move = (search.low + search.high) / 2 - at
    search.miss, search.move = miss, move
    return move


cdef inline double predict(const double* phase, const double* history, Py_ssize_t k) noexcept nogil:
    """Extrapolate the history to step k, dropping terms once they stop shrinking."""
    cdef double[MEMORY] differences
    cdef Py_ssize_t known = min(k, <Py_ssize_t> MEMORY), i, order
    cdef double total = history[k - 1] if k else 0, product = 1, term, limit = 1
    for i in range(known):
        differences[i] = history[k - 1 - i]
    for order in range(1, known):
        for i in range(known - order):
            differences[i] = (differences[i] - differences[i + 1]) / (
                phase[k - 1 - i] - phase[k - 1 - i - order])
        product *= phase[k] - phase[k - order]
        term = differences[0] * product
        if fabs(term) > limit:
            break
        total += term
        limit = max(fabs(term), 0.01)
    return total
