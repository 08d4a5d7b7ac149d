"""Errors on logarithmic axes, with slopes to judge them by."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.plots.style import GREY, PALETTE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARKERS = "os^Dv*"


def draw_errors(
    ax: "Axes | None",
    xlabel: str,
    curves: Mapping[str, tuple[Floats, Floats]],
    slopes: Iterable[int],
    ylabel: str = "error",
) -> "Axes":
    """Curves that are added to an `ax` which has some already get new colours and no second set of slopes."""
    from matplotlib.ticker import LogFormatter

    ax = axes(ax, xlabel, ylabel)
    earlier = len(ax.get_legend_handles_labels()[0])
    rounding = np.finfo(float).eps
    for index, (label, (x, errors)) in enumerate(curves.items(), earlier):
        style = index % len(PALETTE)
        ax.loglog(x, np.maximum(errors, rounding), color=PALETTE[style], marker=MARKERS[style], label=label)
    if not earlier:
        across, heights = (np.concatenate(part) for part in zip(*curves.values(), strict=True))
        ends = np.array([across.min(), across.max()])
        for slope in slopes:
            guide = 3 * max(heights.max(), rounding) * (ends / ends[0]) ** slope
            ax.loglog(ends, guide, color=GREY, linestyle=":", linewidth=1)
            ax.text(ends[1], guide[1], f" slope −{-slope}", color=GREY, va="center", size="small")
        ax.margins(x=0.15)
    ax.xaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())
    ax.legend(frameon=False)
    return ax
