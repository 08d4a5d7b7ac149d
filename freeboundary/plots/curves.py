"""A family of labelled curves."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from freeboundary.arrays import Floats
from freeboundary.plots.boundaries import SCALES
from freeboundary.plots.style import PALETTE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_curves(
    ax: "Axes | None",
    xlabel: str,
    ylabel: str,
    x: ArrayLike,
    curves: Mapping[str, ArrayLike],
    marker: str = "",
) -> "Axes":
    ax = axes(ax, xlabel, ylabel)
    every_style = itertools.cycle(itertools.product(("-", "--", ":"), PALETTE))
    styles = itertools.islice(every_style, len(ax.lines), None)  # Curves added later look different.
    for (label, y), (dashes, colour) in zip(curves.items(), styles, strict=False):
        ax.plot(x, y, color=colour, linestyle=dashes, marker=marker, markersize=4, label=label)
    if any(curves):
        ax.legend(frameon=False)
    return ax


def draw_volatility(ax: "Axes | None", t: Floats, pi: Floats, volatility: Floats) -> "Axes":
    """`volatility` has a row for each time."""
    curves = {f"t = {time:.4g}": row for time, row in zip(t, volatility, strict=True)}
    return draw_curves(ax, SCALES["pi"], "filtered volatility σ(t, π)", pi, curves)
