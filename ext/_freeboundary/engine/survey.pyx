"""What a stopping problem's mesh needs to know about how far the process goes."""

from libc.math cimport INFINITY, exp, fabs, sqrt

import numpy as np

cdef enum:
    RATES = 8

cdef double ROUNDING = 1e-13
cdef double HUGE = 1e100


cdef inline double _largest(const double[:, ::1] field, Py_ssize_t rows, Py_ssize_t i, double sign) noexcept:
    """The largest of sign * field over the first few rows of column i, or NaN if any is."""
    cdef double largest = sign * field[0, i]
    cdef Py_ssize_t k
    for k in range(1, min(rows, field.shape[0])):
        if largest == largest and not sign * field[k, i] <= largest:
            largest = sign * field[k, i]
    return largest


cdef class Ladder:
    """A problem's coefficients at the states `x`, each with one row or a row for each of the times `t`."""

    cdef const double[::1] t, x
    cdef const double[:, ::1] volatility, drift, discount, running, payoff

    def __init__(self, t, x, volatility, drift, discount, running, payoff):
        self.t, self.x, self.volatility, self.drift = t, x, volatility, drift
        self.discount, self.running, self.payoff = discount, running, payoff

    def __reduce__(self):
        arrays = [self.t, self.x, self.volatility, self.drift, self.discount, self.running, self.payoff]
        return Ladder, tuple(map(np.array, arrays))

    cdef double _variance(self, Py_ssize_t i) noexcept:
        cdef Py_ssize_t rows = self.t.shape[0]
        return max(_largest(self.volatility, rows, i, 1), _largest(self.volatility, rows, i, -1)) ** 2

    def reach(self, double horizon, double pretended, Py_ssize_t step, Py_ssize_t origin, double depth):
        """Going by `step` from `origin`, the first index that is hit with a discounted chance of exp(-depth).

        For any rate, P(hit by the horizon) <= exp(rate * horizon) E exp(-rate * hitting time), and the WKB
        approximation gives that transform as an integral along the way. The coefficients take their most
        helpful values over time, with `pretended` added to the variance. It stops early at a vast payoff or
        at a coefficient that is not finite.
        """
        cdef Py_ssize_t rows = self.t.shape[0], last = self.x.shape[0] - 1 if step > 0 else 0
        cdef Py_ssize_t i = origin, j, k
        cdef double[RATES] rate, action
        cdef double dx, spread, outward, killing, root, best = 0
        for k in range(RATES):
            action[k] = -0.5 * 3.0 ** k if k else 0
            rate[k] = -action[k] / horizon
        while i != last and best < depth:
            if not (_largest(self.payoff, rows, i, 1) < HUGE and _largest(self.payoff, rows, i, -1) < HUGE):
                break
            j, i = i, i + step
            dx, spread = fabs(self.x[i] - self.x[j]), (self._variance(i) + self._variance(j)) / 2 + pretended
            outward = (_largest(self.drift, rows, i, step) + _largest(self.drift, rows, j, step)) / 2 - (
                self._variance(i) - self._variance(j)) / (4 * dx)
            killing = -(_largest(self.discount, rows, i, -1) + _largest(self.discount, rows, j, -1)) / 2
            if not fabs(spread + outward + killing) < INFINITY:
                break
            killing = max(killing, 0.0)
            for k in range(RATES):
                root = sqrt(outward * outward + 2 * (rate[k] + killing) * spread)
                if outward > 0:
                    action[k] += dx * 2 * (rate[k] + killing) / (root + outward)
                else:
                    action[k] += dx * (root - outward) / spread if spread else INFINITY
                best = max(best, action[k])
        return i

    def payoff_size(self, double low, double high, double spread):
        """The largest payoff at t = 0, where one that is z spreads beyond low or high counts exp(-z²/4)."""
        cdef double largest = 0, z
        cdef Py_ssize_t i
        for i in range(self.x.shape[0]):
            z = max(low - self.x[i], self.x[i] - high, 0.0) / spread
            if z < 10 and largest < fabs(self.payoff[0, i]) < HUGE:
                largest = max(largest, fabs(self.payoff[0, i]) * exp(-z * z / 4))
        return largest

    def waiting_pays(self, double low, double high, double sign):
        """Whether the payoff's own drift is favourable, beyond rounding, anywhere between low and high."""
        cdef const double[:, ::1] payoff = self.payoff
        cdef const double* x = &self.x[0]
        cdef Py_ssize_t k, i, now, later
        cdef double width, below, above, spread, speed, gain, size
        for k in range(self.t.shape[0]):
            now = k % payoff.shape[0]
            later = min(now + 1, self.t.shape[0] - 1, payoff.shape[0] - 1)
            for i in range(1, self.x.shape[0] - 1):
                if low <= x[i] <= high:
                    width = x[i + 1] - x[i - 1]
                    below = (payoff[now, i] - payoff[now, i - 1]) / (x[i] - x[i - 1])
                    above = (payoff[now, i + 1] - payoff[now, i]) / (x[i + 1] - x[i])
                    spread = self.volatility[k % self.volatility.shape[0], i] ** 2 / width
                    speed = self.drift[k % self.drift.shape[0], i]
                    gain = (spread * (above - below) + speed * (above + below) / 2
                            + self.running[k % self.running.shape[0], i]
                            - self.discount[k % self.discount.shape[0], i] * payoff[now, i])
                    if later > now:
                        gain += (payoff[later, i] - payoff[now, i]) / (self.t[later] - self.t[now])
                    size = (fabs(payoff[now, i]) + fabs(x[i] * above)) * (spread + fabs(speed)) / width
                    if sign * gain > ROUNDING * size:
                        return True
        return False


def distances(const double[::1] x, const double[::1] variance, const double[::1] speed, double pace,
              double pretended, double usual, Py_ssize_t first, Py_ssize_t last):
    """The distance from x[first] in local lengths: the deviation over the time `pace`, plus some drift.

    The start is x[first] to x[last], where the process moves about as far as `usual`.
    """
    cdef double[::1] y = np.empty(x.shape[0])
    cdef Py_ssize_t i
    cdef double carried, length, before = 0
    for i in range(x.shape[0]):
        carried = min(0.1 * pace * speed[i], usual + fabs(x[i] - x[first]))
        length = max(sqrt(pace * (variance[i] + pretended) + carried * carried), 1e-30 * usual)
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
