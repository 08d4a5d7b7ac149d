"""Textbook solvers of the standard test, compiled with numba.

All take Crank–Nicolson steps, after two implicit ones, on equal cells in π. Step k of `steps` ends
(k/steps)^grading of the way back from the horizon; a grading of 3 needs a tenth as many as equal steps.
"""

import numba
import numpy as np
from scipy import special

COST, HORIZON = 0.05, 1.0
compiled = numba.njit(error_model="numpy", fastmath={"contract"})


def bell(n):
    """The filtered volatility at t = 0 on the nodes π = i/n."""
    return np.exp(-(special.ndtri(np.linspace(0, 1, n + 1)) ** 2) / 2) / np.sqrt(2 * np.pi)


@compiled
def obstacle(n):
    nodes = np.arange(n + 1) / n
    return np.minimum(nodes, 1 - nodes)


@compiled
def timing(step, steps, grading):
    """A step's earlier time, its length and its implicit share."""
    before, after = (step / steps) ** grading, ((step + 1) / steps) ** grading
    return HORIZON * (1 - after), HORIZON * (after - before), 1.0 if step < 2 else 0.5


@compiled
def assemble(t, dt, theta, heights, value, coupling, rhs):
    """Fill in the system (1 + 2c)·v[i] - c·(v[i-1] + v[i+1]) = rhs of a step."""
    n = len(value) - 1
    implicit = theta * dt * n * n / (2 * (1 + t))
    explicit = (1 - theta) * dt * n * n / (2 * (1 + t + dt))
    for i in range(1, n):
        variance = heights[i] ** 2
        coupling[i] = implicit * variance
        rhs[i] = value[i] + explicit * variance * (value[i - 1] - 2 * value[i] + value[i + 1]) + COST * dt


@compiled
def policy_iteration(heights, steps, grading):
    """The risk, with each step solved exactly by Howard's method from the last contact set."""
    n = len(heights) - 1
    payoff, value = obstacle(n), obstacle(n)
    coupling, rhs, ratio, partial = np.zeros((4, n + 1))
    contact = np.arange(n + 1) != n // 2
    for step in range(steps):
        assemble(*timing(step, steps, grading), heights, value, coupling, rhs)
        moved = True
        while moved:
            last_ratio = last_partial = 0.0
            for i in range(1, n):
                if contact[i]:
                    last_ratio, last_partial = 0.0, payoff[i]
                else:
                    c = coupling[i]
                    inverse = 1 / (1 + 2 * c - c * last_ratio)
                    last_ratio, last_partial = c * inverse, (rhs[i] + c * last_partial) * inverse
                ratio[i], partial[i] = last_ratio, last_partial
            above = 0.0
            for i in range(n - 1, 0, -1):
                above = partial[i] + ratio[i] * above
                value[i] = above
            moved = False
            for i in range(1, n):
                residual = value[i] - coupling[i] * (value[i - 1] - 2 * value[i] + value[i + 1]) - rhs[i]
                stops = value[i] - payoff[i] > residual
                moved |= stops != contact[i]
                contact[i] = stops
    return value[n // 2]


@compiled
def textbook_psor(heights, steps, grading, omega, last_update):
    """The risk, with each step swept in natural order until no node moves by more than `last_update`."""
    n = len(heights) - 1
    payoff, value = obstacle(n), obstacle(n)
    coupling, rhs = np.zeros((2, n + 1))
    for step in range(steps):
        assemble(*timing(step, steps, grading), heights, value, coupling, rhs)
        relaxed = omega / (1 + 2 * coupling)
        update = np.inf
        while update > last_update:
            update = left = 0.0
            for i in range(1, n):
                rest = (1 - omega) * value[i] + relaxed[i] * (rhs[i] + coupling[i] * value[i + 1])
                left = min(payoff[i], rest + relaxed[i] * coupling[i] * left)
                update = max(update, abs(left - value[i]))
                value[i] = left
    return value[n // 2]


@compiled
def tailored(heights, steps, grading):
    """The risk, and the lower boundary after each step, by every trick that this one test allows.

    By symmetry only the gain g - v below the kink is solved, and only where it is positive: elimination runs
    outwards from the kink until it meets contact. Smooth fit then places the boundary between two nodes.
    """
    n = len(heights) - 1
    kink = edge = n // 2
    gain, rate, ratio, partial = np.zeros((4, kink + 1))
    lower = np.empty(steps)
    for step in range(steps):
        t, dt, theta = timing(step, steps, grading)
        implicit, explicit = theta * dt, (1 - theta) * dt
        scale = implicit * n * n / (2 * (1 + t))
        c = 2 * scale * heights[kink] ** 2
        ratio[kink] = c / (1 + c)
        partial[kink] = (gain[kink] + explicit * rate[kink] - implicit * COST + c / n) / (1 + c)
        for i in range(kink - 1, 0, -1):
            c = scale * heights[i] ** 2
            inverse = 1 / (1 + c * (2 - ratio[i + 1]))
            ratio[i] = c * inverse
            partial[i] = (gain[i] + explicit * rate[i] - implicit * COST + c * partial[i + 1]) * inverse
            if i < edge and partial[i] <= 0:
                edge = i + 1
                break
        outer, inverse = 0.0, 1 / implicit
        for i in range(edge, kink + 1):
            outer = partial[i] + ratio[i] * outer
            rate[i] = (outer - gain[i] - explicit * rate[i]) * inverse
            gain[i] = outer
        variance = heights[edge - 1] ** 2 / (1 + t)
        lower[step] = (edge - 0.5) / n - gain[edge] * variance * n / (2 * COST)
    return 0.5 - gain[kink], lower
