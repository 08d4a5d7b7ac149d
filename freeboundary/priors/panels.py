"""Cut a density into panels, on each of which its log is a polynomial near to a parabola."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from _freeboundary.numerics import chebyshev
from freeboundary.arrays import Floats

TERMS = 32
# Chebyshev points with few bits, so that they can be exact beside a singular end such as 1.
_NODES = np.round(chebyshev.points(TERMS - 1, ends=False) * 2**12) / 2**12
_TO_SERIES = chebyshev.to_series(_NODES)
_AT_ENDS = chebyshev.polynomials([-1.0, 1.0], TERMS - 1).T
_MEAN_WEIGHTS = _TO_SERIES[:, ::2] @ (1 / (1 - np.arange(0.0, TERMS, 2) ** 2))
_QUARTERS = np.linspace(0, 1, 5)
_MOST_PANELS = 50_000
# Noise fills up to every term as it fills the last two, and a tail below the least is never worth summing.
_NOISE_TERMS, _LEAST_TAIL = TERMS, 3e-14
# Logs of masses too small to refine for: beside the rest of a side, in its tail, and in any case.
_TAIL_DEPTH, _DEPTH = 1500, 1e5

Mask = NDArray[np.bool_]


class Density(NamedTuple):
    logpdf: Callable[[Floats], Floats]
    mass_between: Callable[[Floats, Floats], Floats]
    median: float
    spread: float


class Panels(NamedTuple):
    low: Floats
    high: Floats
    series: Floats
    """The Chebyshev series of the log of the density times the panel's width."""


class _Trial(NamedTuple):
    """Interpolants on a set of panels, and how well each fits."""

    values: Floats
    series: Floats
    error: Floats
    end_errors: Floats
    accurate: Mask
    smooth: Mask


def fit_panels(density: Density, low: Floats, high: Floats, threshold: float) -> Panels:
    """Refine these panels, of which none straddles the threshold. Each round is one call of the density."""
    done: list[Panels] = []
    budget = _MOST_PANELS + low.size
    error_before, peaks = np.empty(0), np.full(2, -np.inf)
    while low.size:
        budget -= low.size
        if budget < 0:
            raise ValueError("the prior's density is too rough to integrate; give fb.Discrete(draws) instead")
        trial, side = _try(density, low, high), (low >= threshold).astype(int)
        peak = trial.values.max(axis=1) + np.log(high - low)
        np.fmax.at(peaks, side, np.where(trial.smooth, trial.series[:, 0] + np.log(high - low), -np.inf))
        depth = peaks[side] - peak
        noisy = _noisy(trial, error_before) & ((trial.error < 1e-5) | (depth > 28))
        # A kink is pinned down once its error is lost even in a posterior that reaches only to the threshold.
        pinned = trial.end_errors.max(axis=1) + trial.error < 1e-14 * np.abs(low - threshold) / (high - low)
        good = (trial.accurate | noisy | pinned) & trial.smooth
        live = ~good & ~_negligible(trial, peak, depth, (low >= density.median) == side)
        finest = _finest(density, np.stack([low, high]), threshold)
        lump = live & (noisy & (depth > 28) | (high - low <= 2 * finest.max(axis=0)))
        done.append(_trimmed(trial, low, high, good))
        if lump.any():
            done.append(_lumps(density, low[lump], high[lump], trial.values[lump], depth[lump] < 23))
        low, high, error_before = _divide(trial, low, high, finest, live & ~lump)
    return Panels(*map(np.concatenate, zip(*done, strict=True)))


def _try(density: Density, low: Floats, high: Floats) -> _Trial:
    half = (high - low) / 2
    # A point just inside each end shows a jump that lies outside all the nodes.
    nudge = np.minimum(2**-46 * np.maximum(-low, high), 2**-10 * half)
    points = np.column_stack([low + nudge, (low + half)[:, None] + half[:, None] * _NODES, high - nudge])
    values = density.logpdf(points)
    inner, middle = values[:, 1:-1], values[:, TERMS // 2]
    series = (inner - middle[:, None]) @ _TO_SERIES
    series[:, 0] += middle
    size, least, most = np.abs(series), inner.min(axis=1), inner.max(axis=1)
    error, end_errors = chebyshev.tails(series), np.abs(series @ _AT_ENDS - values[:, [0, -1]])
    tolerance = 3e-13 + 2e-15 * np.abs(least) + np.where(least > -746, np.exp(-744 - least), 0)
    rounding = (most - least) * 2**-46 * np.maximum(-low, high) / half
    accurate = (error <= tolerance + rounding / 64) & (end_errors.max(axis=1) <= 20 * (tolerance + rounding))
    smooth = size[:, 3:].sum(axis=1) + np.maximum(series[:, 2], 0) < 2
    return _Trial(values, series, error, end_errors, accurate, smooth)


def _noisy(trial: _Trial, error_before: Floats) -> Mask:
    """Noise, unlike a kink or a jump, leaves all four quarters of a panel as bad as the whole."""
    noisy, count = np.zeros(trial.error.size, bool), 4 * error_before.size
    stuck = ~(trial.error[:count].reshape(-1, 4) < error_before[:, None] / 5)
    stuck &= (trial.values[:count].max(axis=1) > -np.inf).reshape(-1, 4)
    noisy[:count] = stuck.all(axis=1).repeat(4)
    return noisy


def _negligible(trial: _Trial, peak: Floats, depth: Floats, in_tail: Mask) -> Mask:
    underflows = (trial.values.min(axis=1) == -np.inf) & (trial.values.max(axis=1) < -600)
    return np.asarray(underflows | (peak < -_DEPTH) | (in_tail & (depth > _TAIL_DEPTH)))


def _finest(density: Density, at: Floats, threshold: float) -> Floats:
    """The least width that is worth resolving; late times magnify the threshold's surroundings."""
    reach = np.minimum(density.spread, np.abs(at - threshold) + 1e-11 * density.spread)
    return np.asarray(2**-38 * np.maximum(np.abs(at), reach))


def _trimmed(trial: _Trial, low: Floats, high: Floats, chosen: Mask) -> Panels:
    """The chosen panels, without the trailing terms that hold only noise."""
    series, low, high = trial.series[chosen], low[chosen], high[chosen]
    chebyshev.chop_rows(series, np.maximum(_NOISE_TERMS * trial.error[chosen], _LEAST_TAIL))
    series[:, 0] += np.log(high - low)
    return Panels(low, high, series)


def _lumps(density: Density, low: Floats, high: Floats, values: Floats, weighty: Mask) -> Panels:
    """Flat panels in place of slivers. A weighty one holds a singularity, whose mass only the cdf knows."""
    log_mass = np.logaddexp.reduce(values[:, 1:-1] + np.log(_MEAN_WEIGHTS), axis=1) + np.log(high - low)
    if weighty.any():
        log_mass[weighty] = np.log(density.mass_between(low[weighty], high[weighty]))
    kept = np.isfinite(log_mass)
    return Panels(low[kept], high[kept], np.outer(log_mass[kept], np.arange(TERMS) == 0))


def _divide(
    trial: _Trial, low: Floats, high: Floats, finest: Floats, chosen: Mask
) -> tuple[Floats, Floats, Floats]:
    """Quarters of the chosen panels, with their parents' errors, and then ladders towards singular ends."""
    misses = trial.end_errors
    singular = chosen[:, None] & (misses > 10 * misses[:, ::-1]) & (misses > 30 * trial.error[:, None])
    singular &= ~trial.accurate[:, None]
    plain = chosen & ~singular.any(axis=1)
    cuts = low[plain, None] + (high - low)[plain, None] * _QUARTERS
    cuts[:, -1] = high[plain]
    lows, highs = [cuts[:, :-1].ravel()], [cuts[:, 1:].ravel()]
    for row, end in zip(*singular.nonzero(), strict=True):
        steps = 2.0 ** np.arange(np.log2(finest[end, row]) // 1, np.log2((high[row] - low[row]) / 1.5), 2)
        rungs = high[row] - steps[::-1] if end else low[row] + steps
        lows.append(np.append(low[row], rungs))
        highs.append(np.append(rungs, high[row]))
    return np.concatenate(lows), np.concatenate(highs), trial.error[plain]
