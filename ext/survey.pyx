"""What a stopping problem's mesh needs to know: how far the process goes, and where a function breaks."""

from libc.math cimport INFINITY, fabs, sqrt

import numpy as np

cdef enum:
    RATES = 8
    WINDOW = 8

cdef double ROUNDING = 2e-14
cdef double HUGE = 1e100


def reach(const double[::1] x, const double[::1] variance, const double[::1] discount,
          const double[::1] payoff, double horizon, const double[::1] drift, Py_ssize_t last,
          Py_ssize_t origin, double depth):
    """The first index from `origin` towards `last` that has a discounted chance below exp(-depth) of being hit.

    For any rate, P(hit by the horizon) <= exp(rate * horizon) E exp(-rate * hitting time), and the WKB
    approximation gives that transform as an integral along the way. It stops early at a vast payoff
    or a coefficient that is not finite.
    """
    cdef Py_ssize_t step = 1 if last > origin else -1, i = origin, k
    cdef Py_ssize_t rates = RATES if horizon < INFINITY else 1
    cdef double[RATES] rate, action
    cdef double dx, spread, outward, killing, root, best
    for k in range(rates):
        action[k] = -0.5 * 3.0 ** k if k else 0
        rate[k] = -action[k] / horizon
    while i != last and payoff[i] < HUGE:
        dx, spread = fabs(x[i + step] - x[i]), (variance[i] + variance[i + step]) / 2
        outward = step * (drift[i] + drift[i + step]) / 2 - (variance[i + step] - variance[i]) / (4 * dx)
        killing = max((discount[i] + discount[i + step]) / 2, 0.0)
        i += step
        if not fabs(spread + outward + killing) < INFINITY:
            break
        best = 0
        for k in range(rates):
            root = sqrt(outward * outward + 2 * (rate[k] + killing) * spread)
            if outward > 0:
                action[k] += dx * 2 * (rate[k] + killing) / (root + outward)
            else:
                action[k] += dx * (root - outward) / spread if spread else INFINITY
            best = max(best, action[k])
        if best >= depth:
            break
    return i


def distances(const double[::1] x, const double[::1] variance, const double[::1] speed, double pace,
              double usual, Py_ssize_t first, Py_ssize_t last):
    """The distance from x[first] in local lengths: the deviation over the time `pace`, and a share of the drift.

    The start is x[first] to x[last], where the process moves about as far as `usual`.
    """
    cdef double[::1] y = np.empty(x.shape[0])
    cdef Py_ssize_t i
    cdef double carried, length, before = 0
    for i in range(x.shape[0]):
        carried = min(0.1 * pace * speed[i], usual + fabs(x[i] - x[first]))
        length = max(sqrt(pace * variance[i] + carried * carried), 1e-30 * usual)
        if first <= i <= last:
            length = max(length, 1e-3 * (x[last] - x[first]))
        if i:
            y[i - (i <= first)] = 2 * (x[i] - x[i - 1]) / (length + before)
        before = length
    # Sum outwards, since the far terms can be vast.
    y[first] = 0
    for i in range(first + 1, x.shape[0]):
        y[i] += y[i - 1]
    for i in range(first - 1, -1, -1):
        y[i] = y[i + 1] - y[i]
    return y.base


def waiting_pays(const double[::1] t, const double[::1] x, double low, double high, double sign,
                 const double[:, ::1] volatility, const double[:, ::1] drift, const double[:, ::1] discount,
                 const double[:, ::1] running, const double[:, ::1] payoff):
    """Whether the payoff's own drift is favourable, beyond rounding, anywhere between low and high.

    Each coefficient has one row, or one for each time.
    """
    cdef Py_ssize_t k, i, now, later
    cdef double width, below, above, spread, speed, gain
    for k in range(t.shape[0]):
        now = k % payoff.shape[0]
        later = min(now + 1, t.shape[0] - 1, payoff.shape[0] - 1)
        for i in range(1, x.shape[0] - 1):
            if low <= x[i] <= high:
                width = x[i + 1] - x[i - 1]
                below = (payoff[now, i] - payoff[now, i - 1]) / (x[i] - x[i - 1])
                above = (payoff[now, i + 1] - payoff[now, i]) / (x[i + 1] - x[i])
                spread, speed = volatility[k % volatility.shape[0], i] ** 2 / width, drift[k % drift.shape[0], i]
                gain = (spread * (above - below) + speed * (above + below) / 2 + running[k % running.shape[0], i]
                        - discount[k % discount.shape[0], i] * payoff[now, i])
                if later > now:
                    gain += (payoff[later, i] - payoff[now, i]) / (t[later] - t[now])
                if sign * gain * width > 5 * ROUNDING * (fabs(payoff[now, i]) + fabs(x[i] * above)) * (spread + fabs(speed)):
                    return True
    return False


def spikes(const double[:, ::1] x, const double[:, ::1] f, const double[::1] size):
    """Where the fourth differences of each row of f stand out from their neighbours and from rounding.

    `x` has one row or as many as f, and `size` is the magnitude of f that sets the rounding in each row.
    Each find is (row, low, high, crossing, turn, strength, size nearby): a bracket around it, where the lines
    on its two sides cross, the change in slope, and the fourth difference.
    """
    cdef Py_ssize_t n = f.shape[1], row, i, j, order
    cdef double[:, ::1] work = np.empty((2, n))
    cdef double* table = &work[0, 0]
    cdef double* spike = &work[1, 0]
    cdef const double* at
    cdef const double* y
    cdef double width, before, after, near
    found = []
    for row in range(f.shape[0]):
        at, y = &x[row % x.shape[0], 0], &f[row, 0]
        for i in range(n - 1):
            table[i] = (y[i + 1] - y[i]) / (at[i + 1] - at[i])
        for order in range(2, 5):
            for i in range(n - order):
                table[i] = (table[i + 1] - table[i]) / (at[i + order] - at[i])
        for i in range(n - 4):
            width = (at[i + 4] - at[i]) * (at[i + 4] - at[i])
            spike[i] = fabs(table[i]) * width * width / 64
        for i in range(1, n - 5):
            if spike[i] <= ROUNDING * (size[row] + fabs(y[i])) or not _stands_out(spike, i, n - 4):
                continue
            before = (y[i] - y[i - 1]) / (at[i] - at[i - 1])
            after = (y[i + 5] - y[i + 4]) / (at[i + 5] - at[i + 4])
            near = 0
            for j in range(max(i - WINDOW, 0), min(i + 5 + WINDOW, n)):
                near = max(near, fabs(y[j]))
            if spike[i] > ROUNDING * (near + fabs(at[i]) * (fabs(before) + fabs(after))):
                width = (y[i + 4] - y[i] - after * (at[i + 4] - at[i])) / (before - after)
                found.append((row, at[i - 1], at[i + 5], at[i] + width, after - before, spike[i], near))
    return found


cdef bint _stands_out(const double* spike, Py_ssize_t i, Py_ssize_t count) noexcept nogil:
    """Whether this is the highest of the four spikes that one break makes, and far above a calm stretch."""
    cdef Py_ssize_t j
    for j in range(1, 4):
        if (i >= j and spike[i - j] >= spike[i]) or (i + j < count and spike[i + j] > spike[i]):
            return False
    for j in range(max(i - WINDOW, 0), min(i + WINDOW, count - 2)):
        if 30 * max(spike[j], spike[j + 1], spike[j + 2]) < spike[i]:
            return True
    return False
