"""One Crank-Nicolson step of an obstacle problem, and the edges of its contact set."""

from libc.math cimport INFINITY

from _freeboundary.numerics.interrupt cimport allow_interrupt
from _freeboundary.engine.lcp cimport Tridiagonal
from _freeboundary.numerics.simd cimport Input, Output, vectorised

import numpy as np


cdef vectorised _assemble(
    Input gap, Input diffusion, Input drift, Input discount, Input running, Input obstacle,
    Input value, Input rate, Output left, Output right, Output source, Output lower,
    Py_ssize_t size, double dt, double theta,
) noexcept nogil:
    """The interior rows. The unknown is the change in value, so that rounding is relative to that."""
    cdef Py_ssize_t i
    cdef double spread, down, up, cell, inverse
    cdef double inertia = 1 / (theta * dt), carried = (1 - theta) / theta
    for i in range(1, size - 1):
        spread = monotone(diffusion[i], drift[i], gap[i - 1], gap[i])
        down = (spread - drift[i] * gap[i - 1]) * gap[i]
        up = (spread + drift[i] * gap[i]) * gap[i - 1]
        cell = gap[i - 1] * gap[i] * (gap[i - 1] + gap[i])
        inverse = 1 / (down + up + cell * (inertia + discount[i]))
        left[i], right[i] = down * inverse, up * inverse
        source[i] = inverse * (
            down * (value[i - 1] - value[i]) + up * (value[i + 1] - value[i])
            + cell * (running[i] - discount[i] * value[i] + carried * rate[i])
        )
        lower[i] = obstacle[i] - value[i]


cdef vectorised _commit(
    Input change, Input push, Input obstacle, Output value, Output rate, Output held,
    Py_ssize_t size, double dt, double theta,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double inertia = 1 / (theta * dt), carried = (1 - theta) / theta, pace = 1 / dt
    cdef double free_rate, held_rate, free_value, held_value
    for i in range(size):
        free_rate, held_rate = inertia * change[i] - carried * rate[i], (obstacle[i] - held[i]) * pace
        free_value, held_value = value[i] + change[i], obstacle[i]
        # In contact the value moves with the obstacle. Carrying the equation's rate there would ring.
        rate[i] = held_rate if push[i] > 0 else free_rate
        value[i] = held_value if push[i] > 0 else max(free_value, held_value)
        held[i] = held_value


cdef class Stepper:
    """Marches back from `terminal`. A step is attempted, perhaps on several meshes, and then accepted."""

    def __init__(self, terminal, double omega, bint predictor, open_ends=(False, False)):
        self.size = len(terminal)
        self.lcp = Tridiagonal(self.size, omega, predictor)
        storage = np.zeros((3, self.size))
        storage[::2] = terminal  # The last row remembers the latest obstacle.
        self.storage = storage
        self.value, self.rate = &self.storage[0, 0], &self.storage[1, 0]
        self.open_ends = open_ends

    cdef int attempt(self, Row row, double dt, double theta) except -1 nogil:
        """Solve the step's complementarity problem into `lcp`, and return whether that converged."""
        cdef Py_ssize_t i, end, inward
        cdef double inflow, inverse
        self.row, self.dt, self.theta = row, dt, theta
        _assemble(row.gap, row.diffusion, row.drift, row.discount, row.running, row.obstacle, self.value,
                  self.rate, self.lcp.left, self.lcp.right, self.lcp.source, self.lcp.lower,
                  self.size, dt, theta)
        for end in range(2):
            i, inward = end * (self.size - 1), 1 - 2 * end
            self.lcp.lower[i] = row.obstacle[i] - self.value[i]
            self.lcp.source[i], self.lcp.push[i] = -INFINITY, 1
            if self.open_ends[end]:
                inflow = max(inward * row.drift[i], 0.0) / row.gap[i - end]
                inverse = 1 / (inflow + 1 / (theta * dt) + row.discount[i])
                (self.lcp.left if end else self.lcp.right)[i] = inflow * inverse
                self.lcp.source[i] = inverse * (
                    inflow * (self.value[i + inward] - self.value[i]) + row.running[i]
                    - row.discount[i] * self.value[i] + (1 - theta) / theta * self.rate[i])
                self.lcp.push[i] = 0
            else:
                self.lcp.x[i] = self.lcp.lower[i]
        allow_interrupt(&self.unchecked, self.size + 200)
        return self.lcp.solve(not self.open_ends[0], self.size - (not self.open_ends[1]))

    cdef void accept(self) noexcept nogil:
        _commit(self.lcp.x, self.lcp.push, self.row.obstacle, self.value, self.rate, &self.storage[2, 0],
                self.size, self.dt, self.theta)
        self.steps += 1

    cdef double edge(self, Py_ssize_t node, int outward) noexcept nogil:
        """How far beyond an interior contact node the attempted step's free boundary lies.

        The neighbour at node - outward is free. By smooth fit the excess over the obstacle is a parabola
        whose curvature the node's multiplier gives; the boundary is its vertex.
        """
        cdef Row row = self.row
        cdef Py_ssize_t free = node - outward
        cdef double below = row.gap[node - 1], above = row.gap[node]
        cdef double inner = below if outward > 0 else above, outer = below + above - inner
        cdef double spread = monotone(row.diffusion[node], row.drift[node], below, above)
        cdef double pull = self.lcp.left[node] if outward > 0 else self.lcp.right[node]
        cdef double excess = self.lcp.x[free] - self.lcp.lower[free]
        cdef double deficit = self.lcp.push[node] + pull * excess
        cdef double diagonal = 1 / (self.theta * self.dt) + row.discount[node] + (
            spread / (below * above))
        if not deficit > 0:
            return 0
        return (excess * spread / (deficit * diagonal * inner) - outer) / 2
