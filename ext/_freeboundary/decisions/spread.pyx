"""Evidence that increments are not what a test was told to expect, whatever their law and their drift.

Both kinds are bets that honest data cannot expect to win, so by Ville's and Markov's inequalities the chance
that honest data ever raise an alarm is below one over the winnings that do so.

Two neighbouring increments give a contrast with no mean and unit variance, and pairs that do not overlap are
independent. A share of the wealth is staked on each contrast's square being above TOLERATED². That overlooks
running totals, whose contrasts are small. Totals give themselves away by their order: each lies near the one
before, while independent values are as likely to come in any order.
"""

from libc.math cimport exp, log, sqrt


cdef enum:
    STAKES = 3
    # The order of the last RECENT values is judged after every EVERY values.
    RECENT = 64
    EVERY = 8

# Increments with up to this many times the stated noise are honest.
cdef double TOLERATED = 2
# The winnings that raise an alarm. Data with exactly the stated noise lose the first bet so fast that they
# stay far below its bound.
cdef double TOO_WIDE = 1e4, TOO_ORDERLY = 1e5
# Order is suspicious only with this many times the stated variance; a slow change in the drift has it too.
cdef double INFLATED = 2
# Bold for a bell-shaped law, and careful for one whose spread lies in rare values.
cdef double SHARES[STAKES]
SHARES = [0.7, 0.2, 0.02]


cdef struct State:
    double count
    double time
    double total
    double squares  # Of each increment less what the earlier ones predict, per unit of its variance.
    double wealth[STAKES]
    double rises[RECENT]
    double lengths[RECENT]

STATE_SIZE = sizeof(State) // sizeof(double)


def observed_noise(const double[::1] tally):
    """In units of the stated noise, or None before there are two increments."""
    cdef const State* state = <const State*> &tally[0]
    return sqrt(state.squares / (state.count - 1)) if state.count > 1 else None


def take(double[::1] tally, const double[:] rises, const double[:] t, double noise):
    """Add increments that end at t[1:] to a tally, which starts as STATE_SIZE zeros.

    The result is None or, at an alarm, the increment's index and whether the data look like running totals.
    """
    cdef State* state = <State*> &tally[0]
    cdef double rise, length, surprise
    cdef Py_ssize_t i, seen
    for i in range(rises.shape[0]):
        rise, length, seen = rises[i] / noise, t[i + 1] - t[i], <Py_ssize_t> state.count
        if seen:
            surprise = rise - length * state.total / state.time
            state.squares += surprise * surprise * state.time / (length * (state.time + length))
        state.rises[seen % RECENT], state.lengths[seen % RECENT] = rise, length
        state.count, state.time, state.total = seen + 1, state.time + length, state.total + rise
        if seen % 2 and _too_wide(state, seen % RECENT):
            return i, False
        if seen % EVERY == EVERY - 1 and state.squares > INFLATED * seen and _too_orderly(state):
            return i, True


cdef inline bint _too_wide(State* state, Py_ssize_t last) noexcept:
    cdef double early = state.lengths[last - 1], late = state.lengths[last], pairs = state.count / 2, best = 0
    cdef double gap = (state.rises[last] / late - state.rises[last - 1] / early) / TOLERATED
    cdef double square = gap * gap * early * late / (early + late)
    cdef int k
    for k in range(STAKES):
        # New stakes, which sum to 1, keep a long honest stretch from hiding a later fault.
        state.wealth[k] = (state.wealth[k] + 1 / (pairs * (pairs + 1))) * (1 + SHARES[k] * (square - 1))
        best = max(best, state.wealth[k])
    return best > STAKES * TOO_WIDE


cdef bint _too_orderly(const State* state) noexcept:
    """Bet that each value is the nearest to the one before among those that are still to come."""
    cdef Py_ssize_t seen = <Py_ssize_t> state.count, count = min(seen, RECENT), i, j
    cdef double values[RECENT]
    cdef double evidence = 0, odds, tests = seen // EVERY
    for i in range(count):
        j = (seen - count + i) % RECENT
        values[i] = (state.rises[j] - state.lengths[j] * state.total / state.time) / sqrt(state.lengths[j])
    for i in range(1, count - 1):
        odds = 0
        for j in range(i, count):
            odds += _closeness(values[j] - values[i - 1])
        evidence += log(_closeness(values[i] - values[i - 1]) * (count - i) / odds)
    return evidence > log(TOO_ORDERLY * tests * (tests + 1))


cdef inline double _closeness(double step) noexcept:
    """Like an honest increment's density, with a heavy tail so that one large step loses little."""
    return exp(-step * step / 2) + 0.01 / (1 + min(step * step, 1e100))
