"""The stopping set of a general problem."""

from typing import TYPE_CHECKING

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.plots.boundaries import TIME
from freeboundary.plots.style import BLUE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_stopping_set(
    ax: "Axes | None",
    t: Floats,
    edges: Floats,
    starts: tuple[float, float],
    solved_range: tuple[float, float],
) -> "Axes":
    """`edges` has a row for each time, with the ends of the intervals in turn, padded with NaN."""
    ax = axes(ax, TIME, "state x")
    low, high = solved_range
    free = np.where((low < edges) & (edges < high), edges, np.nan)
    # Break the lines where an interval appears or vanishes, since the columns then change their meaning.
    changes = np.flatnonzero(np.diff(np.isnan(edges), axis=0).any(1)) + 1
    for rows in np.split(np.arange(t.size), changes):
        for bottom, top in edges[rows].T.reshape(-1, 2, rows.size).clip(low, high):
            ax.fill_between(t[rows], bottom, top, color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(t[rows], free[rows], color=BLUE, linewidth=2)
    ax.fill_between([], [], color=BLUE, alpha=0.2, linewidth=0, label="stop")
    ax.plot([0, 0], starts, "ko-", clip_on=False, label="start")
    shown = np.append(free[~np.isnan(free)], starts)
    margin = np.ptp(shown) / 2 or high - low
    ax.set(xlim=(0, t[-1]), ylim=(max(low, shown.min() - margin), min(high, shown.max() + margin)))
    ax.legend(frameon=False)
    return ax
