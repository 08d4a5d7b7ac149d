"""The stopping sets of a general problem."""

from typing import TYPE_CHECKING

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.plots.boundaries import TIME
from freeboundary.plots.style import BLUE, ORANGE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_stopping_sets(
    ax: "Axes | None",
    t: Floats,
    dates: Floats,
    sets: dict[str, tuple[Floats, Floats]],
    starts: tuple[float, float],
    solved_range: tuple[float, float],
    searched_range: tuple[float, float],
) -> "Axes":
    """Each player's set at the times `t` and at the `dates`: rows of interval ends, padded with NaN."""
    ax = axes(ax, TIME, "state x")
    ends = np.concatenate([edges.ravel() for pair in sets.values() for edges in pair])
    shown = np.append(ends[(searched_range[0] < ends) & (ends < searched_range[1])], starts)
    margin = np.ptp(shown) / 2 or solved_range[1] - solved_range[0]
    low = max(min(solved_range[0], shown.min() - margin / 5), shown.min() - margin, searched_range[0])
    high = min(max(solved_range[1], shown.max() + margin / 5), shown.max() + margin, searched_range[1])
    for (player, (edges, at_dates)), colour in zip(sets.items(), (BLUE, ORANGE), strict=False):
        free = np.where((low < edges) & (edges < high), edges, np.nan)
        # Break the lines where an interval appears or vanishes, since the columns then change their meaning.
        changes = np.flatnonzero(np.diff(np.isnan(edges), axis=0).any(1)) + 1
        for rows in np.split(np.arange(t.size), changes) if edges.size else ():
            for bottom, top in edges[rows].T.reshape(-1, 2, rows.size).clip(low, high):
                ax.fill_between(t[rows], bottom, top, color=colour, alpha=0.2, linewidth=0)
            ax.plot(t[rows], free[rows], color=colour, linewidth=2)
        for bottom, top in zip(
            at_dates.T[::2].clip(low, high), at_dates.T[1::2].clip(low, high), strict=True
        ):
            ax.vlines(dates, bottom, top, color=colour, linewidth=min(2, 100 / max(dates.size, 1)))
        ax.fill_between(
            [], [], color=colour, alpha=0.2, linewidth=0, label=f"{player} stops" if len(sets) > 1 else "stop"
        )
    ax.plot([0, 0], starts, "ko-", clip_on=False, label="start")
    ax.set(xlim=(0, t[-1]), ylim=(low, high))
    ax.legend(frameon=False)
    return ax
