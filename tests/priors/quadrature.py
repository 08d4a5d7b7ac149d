"""The filter by brute force, sharing nothing with the package."""

import numpy as np

from freeboundary.problems.filtering import posterior_at, signal_at

NODES, WEIGHTS = np.polynomial.legendre.leggauss(20)
TIMES = (1e-3, 0.3, 10, 1e4)


def discretise(logpdf, corners=()):
    """Points and log weights on thousands of fixed panels, crowded towards 0 and the corners."""
    ladder = np.concatenate([np.geomspace(1e-40, 1e-9, 80), np.geomspace(1e-9, 1e4, 600)])
    marks = [
        corner + side * ladder[ladder > 1e-14 * abs(corner)] for corner in (0, *corners) for side in (-1, 1)
    ]
    edges = np.unique(np.concatenate([*marks, [0, *corners], np.linspace(-12, 12, 400)]))
    half = np.diff(edges)[:, None] / 2
    points = (edges[:-1, None] + half * (1 + NODES)).ravel()
    with np.errstate(all="ignore"):
        return points, np.log(half * WEIGHTS).ravel() + logpdf(points)


def summed(points, log_weights, t, x):
    """Rows of log F-, log F+, m- and m+."""
    logs, means = [], []
    for side in (points < 0, points >= 0):
        b = points[side]
        exponents = log_weights[side] + b * (x[:, None] - b * t / 2)
        top = exponents.max(axis=1)
        terms = np.exp(exponents - top[:, None])
        logs.append(top + np.log(terms.sum(axis=1)))
        means.append(terms @ b / terms.sum(axis=1))
    return np.array(logs + means)


def assert_filter_is(law, points, log_weights, times=TIMES, tol=1e-11):
    """Compare at log-odds up to ±20, both in a batch and point by point."""
    for t in times:
        x = signal_at(law, t, np.linspace(-20, 20, 5))
        right = summed(points, log_weights, t, x)
        for found in (
            np.array(posterior_at(law, t, x)),
            np.transpose([posterior_at(law, t, one) for one in x]),
        ):
            np.testing.assert_allclose(found[:2], right[:2], atol=tol, rtol=tol / 100)
            np.testing.assert_allclose(found[2:], right[2:], rtol=tol)


def assert_both_filters_are(standard, points, log_weights, **options):
    assert_filter_is(standard.belief, points, log_weights, **options)
    with np.errstate(divide="ignore"):
        weighted = log_weights + np.log(np.abs(points))
    assert_filter_is(standard.decision, points, weighted, **options)
