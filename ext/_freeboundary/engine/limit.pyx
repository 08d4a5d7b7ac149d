"""Read levels between their rows and nodes, and extrapolate them to an infinitely fine grid.

Levels are compared node for node: at the same fraction of a stretch's steps and of a span's cells. The
boundaries are nodes, so the gain is extrapolated as well right beside them as anywhere else.
"""

cimport cython
from libc.math cimport INFINITY, NAN, exp, fabs
from libc.string cimport memcpy, memset

from _freeboundary.engine.clock cimport Clock
from _freeboundary.engine.equation cimport FADE, WAIT, Move
from _freeboundary.engine.level cimport FIELDS, GAIN, STATE, Field, Level, Post, Row, row_count
from _freeboundary.engine.outline cimport END
from _freeboundary.numerics.buffer cimport Buffer
from _freeboundary.numerics.interpolate cimport POINTS, Polynomial, evaluate, fit_around, lagrange, stencil

import numpy as np

cdef enum:
    MOST_LEVELS = 8
    # Fewer rows than this in a run interpolate too poorly to correct a finer level.
    FEWEST_ROWS = 4
    # So do the first few rows after a date.
    SETTLING_ROWS = 3

# A tail is below this share of its span's gain, and falls by more than this factor over a cell.
cdef double FAINT = 1e-5, STEEPEST = 2
# Where it fades smoothly, each cell's factor is at least this share of the last one's.
cdef double STEADILY = 0.8
# Below this share of its span's gain, rounding takes over.
cdef double ROUNDING = 1e-10


cdef struct Tail:
    double start
    double gain
    double rate


cdef struct Blend:
    # Rows of one level, with the weights that interpolate between them.
    const Row* rows
    Py_ssize_t count
    double weights[POINTS]
    bint sound


cdef inline bint _settled(const Row* rows, Py_ssize_t row) noexcept:
    return rows[row].fraction > 0.5 or (
        row >= SETTLING_ROWS and rows[row - SETTLING_ROWS].stretch == rows[row].stretch)


cdef Blend _blend(Buffer kept, Py_ssize_t stretch, double fraction) noexcept:
    cdef const Row* rows = <Row*> kept.data
    cdef Py_ssize_t total = row_count(kept), low = -1, high = total - 1, middle, first, stop, i
    cdef double[POINTS] fractions
    cdef Blend blend
    while high - low > 1:  # The first row at or past the fraction. Each stretch has one at 1.
        middle = (low + high) // 2
        if rows[middle].stretch < stretch or (
                rows[middle].stretch == stretch and rows[middle].fraction < fraction - 1e-14):
            low = middle
        else:
            high = middle
    blend.rows, blend.count, blend.weights[0] = rows + high, 1, 1
    blend.sound = rows[high].fraction <= fraction + 1e-14
    if blend.sound or low < 0 or rows[low].stretch != stretch:
        blend.sound = blend.sound and _settled(rows, high)
        return blend
    first, stop = low, high + 1
    if rows[low].epoch != rows[high].epoch:
        # Across an event, go on from the side with fewer marks, on which no span is closing.
        first = low - 1 if rows[low].posts < rows[high].posts else high
        stop, blend.rows = first + 2, rows + (low if first < low else high)
        if first < 0 or stop > total or rows[first].epoch != rows[first + 1].epoch:
            return blend
    else:
        while stop - first < POINTS:
            i = stop - first
            if first > 0 and rows[first - 1].epoch == rows[low].epoch:
                first -= 1
            if stop - first < POINTS and stop < total and rows[stop].epoch == rows[low].epoch:
                stop += 1
            if stop - first == i:
                break
        blend.sound = stop - first >= FEWEST_ROWS and _settled(rows, low)
    blend.rows, blend.count = rows + first, stop - first
    for i in range(blend.count):
        fractions[i] = blend.rows[i].fraction
    lagrange(fractions, blend.count, fraction, blend.weights)
    return blend


@cython.final
cdef class Reading:
    """The solution at one time: its marks and, if they were asked for, the nodes of each waiting span."""

    cdef Buffer post_storage, number_storage
    cdef Post* posts
    cdef double* numbers
    cdef Py_ssize_t stretch, count, spans

    def __init__(self):
        self.post_storage, self.number_storage = Buffer(), Buffer()


@cython.final
@cython.auto_pickle(True)
cdef class Limit:
    """`levels` double, coarsest first. Row d of `weights` extrapolates the finest d + 1, finest first."""

    cdef readonly list levels, clocks
    cdef readonly object weights

    def __init__(self, list levels, list clocks, weights):
        self.levels, self.clocks, self.weights = levels, clocks, weights

    cdef Py_ssize_t _stretch(self, double t) noexcept:
        """The stretch that holds t. A date comes before the stretch that starts there."""
        cdef Py_ssize_t low = -1, high = len(self.clocks) - 1, middle
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if (<Clock> self.clocks[middle]).start <= t else (middle, high)
        while high + 1 < len(self.clocks) and (<Clock> self.clocks[high + 1]).start == t:
            high += 1
        return high

    cdef int _read(self, Reading out, double t, bint with_nodes, const double[:, ::1] weights) except -1:
        cdef Py_ssize_t stretch = self._stretch(t), depth = 0
        cdef double fraction = (<Clock> self.clocks[stretch]).fraction(t)
        cdef Blend[MOST_LEVELS] blends
        cdef const Post* posts
        cdef const Post* finest = NULL
        cdef Level level
        out.stretch = stretch
        for level in reversed(self.levels):
            blends[depth] = _blend(level.full_rows if with_nodes else level.rows, stretch, fraction)
            posts = <Post*> level.posts.data + blends[depth].rows.first_post
            if not depth:
                finest, out.count, out.spans = posts, blends[0].rows.posts, blends[0].rows.spans
            elif not (blends[0].sound and blends[depth].sound and blends[depth].rows.posts == out.count
                      and _alike(posts, finest, out.count)):
                break
            depth += 1
        return self._combine(out, blends, &weights[depth - 1, 0], depth, with_nodes)

    cdef int _combine(self, Reading out, const Blend* blends, const double* weights, Py_ssize_t depth,
                      bint with_nodes) except -1:
        cdef Level level, finest = self.levels[len(self.levels) - 1]
        cdef Py_ssize_t d, j, i, line, lines = FIELDS * out.spans, nodes = finest.cells + 1, cells
        cdef const Post* posts
        cdef double weight
        out.posts = <Post*> out.post_storage.reserve(out.count * sizeof(Post))
        memcpy(out.posts, <Post*> finest.posts.data + blends[0].rows[blends[0].count // 2].first_post,
               out.count * sizeof(Post))
        for i in range(1, out.count - 1):
            weight = 0
            for d in range(depth):
                level = self.levels[len(self.levels) - 1 - d]
                for j in range(blends[d].count):
                    posts = <Post*> level.posts.data + blends[d].rows[j].first_post
                    weight += weights[d] * blends[d].weights[j] * (posts[i].state - out.posts[i].state)
            out.posts[i].state += weight
        for i in range(1, out.count):
            out.posts[i].state = max(out.posts[i].state, out.posts[i - 1].state)
        if not with_nodes:
            return 0

        out.numbers = <double*> out.number_storage.reserve((lines + 3) * nodes * sizeof(double))
        cdef double* coarse = out.numbers + lines * nodes
        cdef double* correction = coarse + nodes
        cdef double* spare = correction + nodes
        cdef double* fine
        cdef const double* numbers
        cdef bint ordered = True
        for line in range(lines):
            fine, weight = out.numbers + line * nodes, 0
            # Differences between levels are small, so they are what is interpolated to the finer nodes.
            for d in range(depth - 1, -1, -1):
                level = self.levels[len(self.levels) - 1 - d]
                cells = level.cells
                memset(fine, 0, (cells + 1) * sizeof(double))
                for j in range(blends[d].count):
                    numbers = <double*> level.numbers.data + blends[d].rows[j].first_number
                    numbers += line * (cells + 1)
                    for i in range(cells + 1):
                        fine[i] += blends[d].weights[j] * numbers[i]
                if d == depth - 1:
                    memset(correction, 0, (cells + 1) * sizeof(double))
                else:
                    for i in range(cells // 2 + 1):
                        spare[i] = correction[i] + weight * (coarse[i] - fine[2 * i])
                    _halve(spare, cells // 2, correction)
                weight += weights[d]
                memcpy(coarse, fine, (cells + 1) * sizeof(double))
            if line % FIELDS == STATE:
                # A coarse level that has not begun to converge can disorder a short span.
                ordered = True
                for i in range(nodes - 1):
                    ordered = ordered and fine[i] + correction[i] < fine[i + 1] + correction[i + 1]
            for i in range(nodes if ordered else 0):
                fine[i] += correction[i]
        return 0

    def intervals(self, const double[::1] t, Move player):
        """A row for each time with the ends of the intervals in which the player stops, padded with NaN; and
        how far rounding could move each. The ends of the mesh are given as infinite."""
        cdef Reading reading = Reading()
        cdef const double[:, ::1] weights = self.weights
        cdef double[:, :, ::1] out = np.full((2, t.shape[0], 4), NAN)
        cdef Py_ssize_t k, i, column, times, widest = 0 if t.shape[0] else 4
        cdef Post* post
        cdef bint inside
        for k in range(t.shape[0]):
            self._read(reading, t[k], False, weights)
            column = 0
            for i in range(reading.count):
                post, inside = reading.posts + i, column % 2
                times = inside != (post.above == player and i + 1 < reading.count)
                for _ in range(2 if not (times or inside) and post.touch == player else times):
                    if column == out.shape[2]:
                        out = np.concatenate([out, np.full_like(out, NAN)], axis=2)
                    out[0, k, column] = (INFINITY if i else -INFINITY) if post.kind == END else post.state
                    out[1, k, column] = post.doubt
                    column += 1
            widest = max(widest, column)
        return np.asarray(out)[:, :, :widest]

    def values(self, const double[::1] t, const double[::1] state, int derivative, Field field):
        """The gain or the value, or a derivative, where one waits; and each point's move and stretch.

        Runs of equal t are fastest.
        """
        cdef Reading reading = Reading()
        cdef const double[:, ::1] weights = self.weights
        cdef double[::1] out = np.zeros(t.shape[0])
        cdef signed char[::1] moves = np.empty(t.shape[0], np.int8)
        cdef Py_ssize_t[::1] stretches = np.empty(t.shape[0], np.intp)
        cdef Py_ssize_t k, mark, span, last_span = -1
        cdef Py_ssize_t nodes = (<Level> self.levels[len(self.levels) - 1]).cells + 1
        cdef Polynomial local
        cdef const double* numbers
        cdef Post* posts = NULL
        cdef Tail[2] tails
        cdef Tail* tail
        for k in range(t.shape[0]):
            if not k or t[k] != t[k - 1]:
                self._read(reading, t[k], True, weights)
                posts, last_span = reading.posts, -1
                for mark in range(2):
                    tails[mark] = _tail(reading, nodes, mark)
            mark, span, stretches[k] = 0, 0, reading.stretch
            # A boundary belongs to the side on which one stops.
            while mark + 2 < reading.count and (
                    posts[mark + 1].state < state[k]
                    or (posts[mark + 1].state == state[k] and posts[mark].above == WAIT)):
                span += posts[mark].above == WAIT
                mark += 1
            moves[k] = posts[mark].above
            if posts[mark].state == state[k] and posts[mark].touch != WAIT:
                moves[k] = posts[mark].touch
            if moves[k] == WAIT:
                if span != last_span:
                    last_span, local.cell = span, -1
                numbers = reading.numbers + span * FIELDS * nodes
                fit_around(&local, numbers + STATE * nodes, numbers + field * nodes, nodes, state[k])
                out[k] = evaluate(&local, state[k], derivative)
                tail = tails + (state[k] > tails[0].start)
                if tail.rate * (state[k] - tail.start) < 0:
                    out[k] = tail.gain * tail.rate ** derivative * exp(tail.rate * (state[k] - tail.start))
                    moves[k] = <int> FADE
        return out.base, moves.base, stretches.base


cdef Tail _tail(Reading reading, Py_ssize_t nodes, int end) noexcept:
    """Towards an end, a gain may fade faster than the cells can follow. An exponential then goes on from the
    last node that can be trusted, so that it keeps its sign and its convexity."""
    cdef Tail tail = Tail(INFINITY if end else -INFINITY, 0, 0)
    if reading.posts[end * (reading.count - 2)].above != WAIT:
        return tail
    cdef const double* numbers = reading.numbers + end * (reading.spans - 1) * FIELDS * nodes
    cdef const double* gain = numbers + GAIN * nodes
    cdef Py_ssize_t outward = 2 * end - 1, last = end * (nodes - 1), i
    cdef double peak = 0, beyond = 0
    cdef Polynomial local
    for i in range(nodes):
        peak = max(peak, gain[i])
    i = last
    while i != nodes - 1 - last and fabs(gain[i - outward]) < FAINT * peak:
        beyond, i = max(beyond, fabs(gain[i])), i - outward
    if not gain[i] > 0 and i != nodes - 1 - last:
        i -= outward
    # From there outwards, stop at the first sign that the decay is not resolved or not smooth.
    while POINTS // 2 < (last - i) * outward < nodes - 1 and _fades_smoothly(gain + i, outward, peak):
        i += outward
    if (last - i) * outward <= POINTS // 2 or not gain[i] > 0 or beyond > FAINT * peak:
        return tail
    local.cell = -1
    fit_around(&local, numbers, gain, nodes, numbers[i])
    cdef double rate = evaluate(&local, numbers[i], 1) / gain[i]
    if rate * outward < 0 and not _fades_smoothly(gain + i, outward, peak):
        return Tail(numbers[i], gain[i], rate)
    return tail


cdef inline bint _fades_smoothly(const double* gain, Py_ssize_t outward, double peak) noexcept:
    for _ in range(POINTS // 2):
        gain += outward
        if not max(gain[-outward] / STEEPEST, ROUNDING * peak) < gain[0] or (
                gain[-2 * outward] * gain[0] < STEADILY * gain[-outward] ** 2):
            return False
    return True


cdef bint _alike(const Post* one, const Post* other, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i
    for i in range(count):
        if one[i].kind != other[i].kind or one[i].above != other[i].above:
            return False
    return True


cdef double[POINTS - 1][POINTS] MIDPOINTS
cdef double[POINTS] WHOLE_NUMBERS = list(range(POINTS))
for _cell in range(POINTS - 1):
    lagrange(WHOLE_NUMBERS, POINTS, _cell + 0.5, MIDPOINTS[_cell])


cdef void _halve(const double* coarse, Py_ssize_t cells, double* fine) noexcept:
    """Interpolate to twice the cells. A level that is extrapolated has at least POINTS nodes in a span."""
    cdef Py_ssize_t i, j, first
    cdef double total
    for i in range(cells):
        first, total = stencil(i, cells + 1), 0
        for j in range(POINTS):
            total += MIDPOINTS[i - first][j] * coarse[first + j]
        fine[2 * i], fine[2 * i + 1] = coarse[i], total
    fine[2 * cells] = coarse[cells]
