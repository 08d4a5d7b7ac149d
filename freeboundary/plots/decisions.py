"""What a rule does: its boundaries as counts, its power and duration, and paths against it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.plots.boundaries import TIME, draw_boundaries
from freeboundary.plots.curves import draw_curves
from freeboundary.plots.style import ACCEPT_H0, ACCEPT_H1, DATA, GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = {"accept H0": ACCEPT_H0, "accept H1": ACCEPT_H1, "continue": GREY}


def draw_counts(ax: "Axes | None", t: Floats, boundaries: Floats, at_looks: bool) -> "Axes":
    """Boundaries that hold at each time or, unless `at_looks`, from each time until the next."""
    if not at_looks:
        t, boundaries = np.repeat(t, 2)[1:], np.repeat(boundaries, 2, axis=1)[:, :-1]
    ax = draw_boundaries(ax, t, boundaries, "x", at_looks=at_looks)
    ax.set_ylabel("count of events")
    return ax


def draw_paths(
    ax: "Axes", paths: Iterable[tuple[Floats, Floats, str]], drawstyle: str, colours: dict[str, str]
) -> "Axes":
    """Each path is its times, its values and its verdict, which is marked at its end."""
    for t, x, verdict in paths:
        ax.plot(t, x, color=colours[verdict], linewidth=0.8, alpha=0.7, drawstyle=drawstyle)
        ax.plot(t[-1], x[-1], "o", color=colours[verdict], markersize=4)
    return ax


def draw_data(ax: "Axes", t: Floats, x: Floats, drawstyle: str) -> "Axes":
    ax.plot(t, x, color=DATA, linewidth=1.2, drawstyle=drawstyle, label="data")
    ax.legend(frameon=False)
    return ax


def draw_stop(ax: "Axes", t: float, x: float, verdict: str, colour: str) -> "Axes":
    ax.plot(t, x, "o", color=colour, markeredgecolor=DATA, label=f"stopped: {verdict}")
    ax.legend(frameon=False)
    return ax


def draw_law(ax: "Axes | None", t: Floats, curves: dict[str, Floats]) -> "Axes":
    return draw_curves(ax, TIME, "probability of a verdict by t", t, curves)
