"""The chance that a Brownian bridge from the origin has passed every look so far, which no drift changes."""

from libc.math cimport INFINITY, M_PI, exp, log, sqrt
from libc.string cimport memset

from _freeboundary.numerics.curve cimport NODES, Curve, Panel, Sampler, gauss_points
from _freeboundary.filters.filter cimport Filter, Sides

import numpy as np


# Standard deviations beyond which a normal law has no mass that matters.
cdef double REACH = 8.5


cdef class Survival(Sampler):
    """That chance as a function of x at the look at time t, before the look's own boundaries are applied."""

    cdef Curve chance, before
    cdef double t, shrink, variance, low, high, lower, upper

    def __init__(self, double t, double low, double high, double accuracy):
        """Start at the first look, where paths lie within [low, high]."""
        cdef Panel certain
        memset(&certain, 0, sizeof(Panel))
        certain.low, certain.high, certain.sign = low, high, 1
        self.t, self.low, self.high, self.chance = t, low, high, Curve(accuracy, 4.5)
        self.chance.append(&certain)

    def advance(self, double lower, double upper, double t):
        """Keep the paths between these boundaries and move on to time t; False if none is left."""
        self.lower, self.upper = max(lower, self.low), min(upper, self.high)
        if self.lower >= self.upper:
            return False
        self.shrink = self.t / t
        self.variance = self.shrink * (t - self.t)
        self.before, self.chance, self.t = self.chance, Curve(self.chance.accuracy, self.chance.stride), t
        cdef double sd = sqrt(self.variance) / self.shrink
        lower, upper = self.lower / self.shrink, self.upper / self.shrink
        self.low, self.high = lower - REACH * sd, upper + REACH * sd
        with nogil:
            self.chance.fit_graded(self, 0, self.low, (lower + upper) / 2, REACH * sd)
            self.chance.fit_graded(self, 0, self.high, (lower + upper) / 2, REACH * sd)
        return any(self.chance.panels[i].level > -100 for i in range(self.chance.count))

    cdef int sample(self, int which, const double* x, double* out) except -1 nogil:
        cdef double centre, outside, floor, level = -INFINITY
        cdef Py_ssize_t i
        for i in range(self.before.count):
            if self.before.panels[i].low < self.upper and self.before.panels[i].high > self.lower:
                level = max(level, self.before.panels[i].level)
        for i in range(NODES):
            centre = x[i] * self.shrink
            outside = max(self.lower - centre, centre - self.upper, 0)
            floor = log(self.before.accuracy) - 20 - outside * outside / (2 * self.variance)
            out[i] = level + log(exp(floor) + self.before.blur(
                centre, self.variance, level, floor, self.lower, self.upper))
        return 0

    def under_drifts(self, const double[::1] drifts, double lower, double upper):
        """The chances of arriving below, between and above the boundaries: a column for each drift."""
        cdef double[:, ::1] out = np.empty((3, drifts.shape[0]))
        cdef double[4] cuts = [-INFINITY, lower, upper, INFINITY]
        cdef Py_ssize_t i, part
        with nogil:
            for part in range(3):
                for i in range(drifts.shape[0]):
                    out[part, i] = self.chance.blur(
                        drifts[i] * self.t, self.t, 0, -40, cuts[part], cuts[part + 1])
        return out.base

    def under_prior(self, Filter prior, double low, double high):
        """The chances of arriving within [low, high] with a negative drift, and with a positive one."""
        cdef double x[NODES]
        cdef double exponent[NODES]
        cdef Sides sides[NODES]
        cdef double negative = 0, positive = 0, start, length, weight
        cdef const Panel* panel
        cdef Py_ssize_t k, rule, rules, i
        with nogil:
            for k in range(self.chance.count):
                panel = &self.chance.panels[k]
                start = max(low, panel.low)
                length = min(high, panel.high) - start
                if length <= 0:
                    continue
                rules = 1 + <Py_ssize_t> (length / (self.chance.stride * sqrt(self.t)))
                length /= rules
                for rule in range(rules):
                    gauss_points(panel, start + length * rule, start + length * (rule + 1), x, exponent)
                    prior.fill(self.t, x, NODES, sides)
                    weight = length / (2 * sqrt(2 * M_PI * self.t))
                    for i in range(NODES):
                        exponent[i] -= x[i] * x[i] / (2 * self.t)
                        negative += weight * exp(exponent[i] + sides[i].log_lower)
                        positive += weight * exp(exponent[i] + sides[i].log_upper)
        return negative, positive
