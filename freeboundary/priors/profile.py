"""From a scipy.stats law to the atoms and panels of each side."""

import math
from typing import Any

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.priors import lattice
from freeboundary.priors.base import Frame, Split, mix
from freeboundary.priors.halves import Halves, atom_halves, half, split_halves
from freeboundary.priors.panels import TERMS, Density, fit_panels
from freeboundary.priors.pieces import Pieces
from freeboundary.priors.scipy_law import Law
from freeboundary.priors.tails import RUNGS, Tail, probe_tail

_LEVELS = np.array([0.01, 0.25, 0.5, 0.75, 0.99])
_NO_QUANTILES = "scipy.stats cannot compute the prior's quantiles; check its parameters and its support"


class Profile:
    """A law's centre, spread and tails, and from them its atoms and panels."""

    def __init__(self, law: Law, frame: Frame) -> None:
        threshold = (frame.threshold - law.loc) / law.scale
        rounding = 4e-16 * (abs(frame.threshold) + abs(law.loc)) / law.scale
        for mark in (*law.support, *law.corners, *([round(threshold)] if law.discrete else [])):
            threshold = mark if abs(mark - threshold) <= rounding else threshold
        self.law, self.frame = law, frame._replace(threshold=threshold, noise=frame.noise / law.scale)
        self.rounding = 2 * rounding * law.scale
        try:
            least, first, self.median, third, most = np.ravel(law.quantile(_LEVELS)).tolist()
        except RuntimeError as error:  # The root finder behind a law that has only a pdf.
            raise ValueError(_NO_QUANTILES) from error
        if not math.isfinite(most - least + self.median):
            raise ValueError(_NO_QUANTILES)
        self.quartile_range = max(third - first, law.discrete)
        spread = max(third - first, (most - least) / 1000, law.discrete, 1e-15 * abs(self.median)) or 1
        self.spread = 2.0 ** round(math.log2(spread))
        (lower_tail, below), (upper_tail, above) = self._reach(-1), self._reach(1)
        self.tails = lower_tail, upper_tail
        self.moments = min(lower_tail.moments, upper_tail.moments)
        self.cuts = np.concatenate([below[::-1], [self.median], above])

    def _reach(self, sign: int) -> tuple[Tail, Floats]:
        """The tail in one direction, and cuts that run out to its end."""
        end = self.law.support[sign > 0]
        if math.isfinite(end):
            distances = self.spread * RUNGS
            return Tail(), np.append(
                self.median + sign * distances[1.5 * distances < abs(end - self.median)], end
            )
        least = 2 * sign * (self.frame.threshold - self.median)
        tail, distances = probe_tail(lambda y: self._own_logpdf(self.median + sign * y), self.spread, least)
        return tail, self.median + sign * distances

    def _own_logpdf(self, z: Floats) -> Floats:
        values = lattice.interpolated(self.law.logpdf, z) if self.law.discrete else self.law.logpdf(z)
        return np.fmax(values, -np.inf)

    def _logpdf(self, z: Floats) -> Floats:
        offset = z - self.median
        below, above = -offset > self.tails[0].start, offset > self.tails[1].start
        values, own = np.empty(z.shape), ~(below | above)
        values[own] = self._own_logpdf(z[own])
        values[below], values[above] = (
            self.tails[0].beyond(-offset[below]),
            self.tails[1].beyond(offset[above]),
        )
        return values

    def _mass_between(self, low: Floats, high: Floats) -> Floats:
        ends = np.stack([low, high])
        masses = np.where(high <= self.median, self.law.cdf(ends), -self.law.sf(ends))
        return np.asarray(masses[1] - masses[0])

    def pieces(self, extra_cuts: Any) -> Pieces:
        first, last, threshold = self.cuts[0], self.cuts[-1], self.frame.threshold
        marks, pieces = [threshold, 0, *self.law.corners, *extra_cuts], Pieces()
        spans = np.empty((0, 2))
        if self.law.discrete:
            spans = lattice.runs([*marks, self.median, *self.law.support], first, last)
            points, factors = lattice.atoms(spans, first, last)
            log_weights = self._logpdf(points) + factors
            held = log_weights > -np.inf
            pieces = Pieces(points[held], log_weights[held])
            spans += [-0.5, 0.5]
        cuts = np.unique(np.clip(np.concatenate([self.cuts, marks, spans.ravel()]), first, last))
        between = spans.ravel().searchsorted(cuts[:-1], side="right") % 2 == 0
        if not between.any():
            return pieces
        density = Density(self._logpdf, self._mass_between, self.median, self.spread)
        panels = fit_panels(density, cuts[:-1][between], cuts[1:][between], threshold)
        return Pieces(pieces.points, pieces.log_weights, *panels)

    def split(self, extra_cuts: Any) -> tuple[Split, float]:
        """The normalised law, and the mass that was found."""
        pieces = self.pieces(extra_cuts)
        parts = [atom_halves(pieces.points, pieces.log_weights, self.frame)[0]] if pieces.points.size else []
        if pieces.low.size:
            parts.append(self._panel_halves(pieces.low, pieces.high, pieces.series))
        found = [
            split_halves(part, self.frame.linear) for part in parts if part[0].low.size + part[1].low.size
        ]
        if not found:
            raise ValueError("the prior's density is zero or undefined everywhere; check its parameters")
        splits, log_masses = zip(*found, strict=True)
        split = mix(splits, np.array(log_masses))._replace(
            heavy_tails=any(tail.heavy for tail in self.tails), rounding=self.rounding * self.law.discrete
        )
        if self.moments < 2:
            split = split._replace(sd=math.inf, quartile_range=self.quartile_range / self.frame.noise)
        return split, float(np.exp(log_masses).sum())

    def _panel_halves(self, low: Floats, high: Floats, series: Floats) -> Halves:
        threshold, noise = self.frame.threshold, self.frame.noise
        upper = low >= threshold
        mirrored = series[~upper] * (-1.0) ** np.arange(TERMS)
        return (
            half(high[~upper], low[~upper], mirrored, threshold, noise),
            half(low[upper], high[upper], series[upper], threshold, noise),
        )
