"""Textbook solvers of the standard test, compiled with numba.

Both take Crank–Nicolson steps, after two implicit ones, on a uniform n by n grid in (t, π).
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
def assemble(step, heights, value, coupling, rhs):
    """Fill in the system (1 + 2c)·v[i] - c·(v[i-1] + v[i+1]) = rhs of a step, counted from the horizon."""
    n = len(value) - 1
    dt = HORIZON / n
    t = HORIZON - (step + 1) * dt
    theta = 1.0 if step < 2 else 0.5
    implicit = theta * dt * n * n / (2 * (1 + t))
    explicit = (1 - theta) * dt * n * n / (2 * (1 + t + dt))
    for i in range(1, n):
        variance = heights[i] ** 2
        coupling[i] = implicit * variance
        rhs[i] = value[i] + explicit * variance * (value[i - 1] - 2 * value[i] + value[i + 1]) + COST * dt


@compiled
def policy_iteration(heights):
    """The risk, with each step solved exactly by Howard's method from the last contact set."""
    n = len(heights) - 1
    payoff, value = obstacle(n), obstacle(n)
    coupling, rhs, ratio, partial = np.zeros((4, n + 1))
    contact = np.arange(n + 1) != n // 2
    for step in range(n):
        assemble(step, heights, value, coupling, rhs)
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
def textbook_psor(heights, omega, last_update):
    """The risk, with each step swept in natural order until no node moves by more than `last_update`."""
    n = len(heights) - 1
    payoff, value = obstacle(n), obstacle(n)
    coupling, rhs = np.zeros((2, n + 1))
    for step in range(n):
        assemble(step, heights, value, coupling, rhs)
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
