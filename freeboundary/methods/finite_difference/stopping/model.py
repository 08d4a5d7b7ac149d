"""A stopping problem in the engine's terms. Once it is made, the user's functions are not called again."""

import bisect
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from _freeboundary.engine.clock import Clock
from _freeboundary.engine.diffusion import Diffusion
from _freeboundary.engine.equation import EndKind
from _freeboundary.numerics.spline import Spline
from freeboundary.arrays import Floats
from freeboundary.engine.levels import PILOT, STEPS_WITH_EDGES, Stretch, warped
from freeboundary.methods.finite_difference.stopping.cuts import Effort
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.methods.finite_difference.stopping.survey import Survey
from freeboundary.methods.finite_difference.stopping.tables import Tables, Tabulator

EVEN_LENGTHS = 3.0
"""Cells are even within about this many lengths of the start, and grow with the distance beyond."""
GROWTH = 1.5
"""A unit of place spans at most this many e-folds of the distance to a singular end or a fine feature."""
TERMS_PER_PLACE = 5
TERMS_PER_STEP = 4
"""How many terms of a coefficient's series a unit of place, or a step of the pilot, can follow."""
STEPS_PER_GROWTH = 4
"""More steps for each e-fold of the survey's `excess_growth`."""
SINGULAR = 1e-7
"""A coefficient that needs a slab thinner than this share of a stretch, at its end, is singular there."""
LONGEST_SETTLING = 1e15
"""In paces, on the first effort."""


class Period(NamedTuple):
    """A stretch, before it has an equation."""

    tables: Tables
    clock: Clock
    seamless: bool


@dataclass(frozen=True)
class Model:
    survey: Survey
    effort: Effort
    space: Spline
    periods: list[Period]
    """Latest first."""
    noise: float
    """The share of the value that the functions' own noise leaves uncertain."""

    def stretches(self) -> list[Stretch]:
        ends, watched, carries = self.survey.ends, self.survey.watched, self.survey.carries
        return [
            Stretch(Diffusion(self.space, tables, ends, watched, carries), clock, seamless)
            for tables, clock, seamless in self.periods
        ]


def build(tabulator: Tabulator, effort: Effort, dates: Floats, grading: float) -> Model:
    problem, pace, horizon = tabulator.problem, tabulator.probe.pace, effort.horizon
    times = sorted({0.0, *dates.tolist(), horizon})
    growth = tabulator.survey.excess_growth * STEPS_PER_GROWTH if problem.horizon < math.inf else 0
    windows = problem.windows
    periods: list[Period] = []
    starts = [start for start, _ in windows]

    def may_stop(start: float, end: float) -> bool:
        index = bisect.bisect_right(starts, start * (1 + 1e-12)) - 1
        return index >= 0 and end <= windows[index][1] * (1 + 1e-12)

    def add(tables: Tables, clock: Clock) -> None:
        seamless = (
            bool(periods) and tables.jump is None and tabulator.agree(periods[-1].tables, tables, clock.end)
        )
        periods.append(Period(tables, clock, seamless and periods[-1].clock.start < periods[-1].clock.end))

    def add_date(t: float, tables: Tables) -> None:
        periods.append(Period(tables, Clock(t, t, 1, 1, 1), False))

    def add_dates(t: float) -> None:
        """What happens at the instant t, unless the stretch that starts there already allows for it."""
        plays = may_stop(t, t)
        if problem.jumps and t in problem.jumps:
            add_date(t, tabulator.at_date(t, plays, jumps=True))
        elif (
            plays
            and periods
            and not tabulator.agree(periods[-1].tables, at_date := tabulator.at_date(t, plays), t)
        ):
            add_date(t, at_date)

    for early, late in reversed(list(itertools.pairwise(times))):
        tables = tabulator.between(early, late, may_stop(early, late))
        if late == horizon < math.inf:
            final = tabulator.at_date(late, True)
            if late in (problem.jumps or ()) or not tabulator.agree(final, tables, late):
                add_date(late, final)
            if late in (problem.jumps or ()):
                add_dates(late)
        if late == math.inf:
            add(tables, settling_clock(tabulator.probe, tabulator.survey, effort, early))
        else:
            add(
                tables,
                _clock(
                    tables, early, late, horizon if horizon < math.inf else times[-2], pace, grading, growth
                ),
            )
        add_dates(early)
    return Model(tabulator.survey, effort, _space(tabulator), periods, tabulator.noise())


def _clock(
    tables: Tables, start: float, end: float, horizon: float, pace: float, grading: float, growth: float
) -> Clock:
    scale = pace if pace < horizon / 4 else 1e6 * horizon
    e_folds = math.log((end + scale) / (start + scale))
    share = e_folds / math.log1p(horizon / scale)
    # Under this grading, every stretch's first step is about as long.
    steps = max(
        math.ceil(
            STEPS_WITH_EDGES * share ** (1 / 3) * (0.5 if share < 0.5 else 1) + e_folds + share * growth
        ),
        2,
    )
    slabs = [table.panels() for table in tables if table and not table.steady]
    if not slabs:
        return Clock(start, end, scale, grading, steps)
    slab = np.concatenate(slabs)
    if (
        slab["start"] > end - SINGULAR * (end - start)
    ).any():  # The value then moves like a root of the time.
        grading, steps = min(2 * grading, 6), steps * 3 // 2
    clock = Clock(start, end, scale, grading, steps)
    # The coefficients next to a date are left to the grading.
    busy = slab[(slab["time_degree"] > TERMS_PER_STEP) & (slab["start"] < end - 0.005 * (end - start))]
    if not busy.size:
        return clock
    busy = np.unique(np.array([busy["start"], busy["end"], busy["time_degree"]]), axis=1)
    last, first = np.vectorize(clock.fraction, otypes=[float])(busy[:2])
    wanted, usual = (last - first) * TERMS_PER_STEP / busy[2], 1 / (PILOT * steps)
    if not (wanted < usual).any():
        return clock
    ends = np.unique([0, *first, *last, 1])
    middles = (ends[1:, None] + ends[:-1, None]) / 2
    return warped(
        clock, ends, np.where((first < middles) & (middles < last), wanted, usual).min(axis=1, initial=usual)
    )


def settling_clock(probe: Probe, survey: Survey, effort: Effort, start: float) -> Clock:
    """A long step under a negative discount could leap past an infinite value."""
    ends = survey.ends
    growth = -probe.fields["discount"][-1, (ends[0].x <= probe.x) & (probe.x <= ends[1].x)].min()
    first = probe.pace / 16
    if growth > 0:
        return Clock(
            start, math.inf, min(first, 0.25 / growth), 0.25 / growth, round(25 * math.log(effort.farthest))
        )
    longest = (
        LONGEST_SETTLING * probe.pace * effort.farthest**2
        if not survey.remote or not growth
        else -1e4 / growth
    )
    return Clock(start, math.inf, first, longest, math.ceil(math.log(longest / first, 8)) + 5)


def _space(tabulator: Tabulator) -> Spline:
    """Places in which the process, and every coefficient, changes at about the same rate everywhere."""
    survey = tabulator.survey
    x, y, length = survey.x, survey.y, survey.length
    fine = [panels[(panels["degree"] > TERMS_PER_PLACE)] for panels in tabulator.significant_panels()]
    panels = np.concatenate(fine) if fine else None
    if survey.rests.size or (panels is not None and panels.size):
        around = survey.rests[:, None] + np.interp(survey.rests, x, length)[:, None] * np.sinh(
            np.linspace(-8, 8, 33)
        )
        more = [around.ravel(), panels["low"], panels["high"]] if panels is not None else [around.ravel()]
        x = np.unique(np.concatenate([x, *more]).clip(x[0], x[-1]))
        y, length = np.interp(x, survey.x, y), np.interp(x, survey.x, length)
    away = np.maximum(-y, y - np.interp(tabulator.problem.starts[1], x, y)).clip(0)
    spacing = length * np.hypot(1, away / EVEN_LENGTHS)
    for rest in survey.rests:
        spacing = np.minimum(spacing, np.hypot(np.interp(rest, x, length), (x - rest) / EVEN_LENGTHS))
    for panel in panels if panels is not None else ():
        within = slice(x.searchsorted(panel["low"]), x.searchsorted(panel["high"]) + 1)
        spacing[within] = np.minimum(
            spacing[within], (panel["high"] - panel["low"]) * TERMS_PER_PLACE / panel["degree"]
        )
    for side, end in enumerate(survey.ends):
        if end.gap or end.kind == EndKind.OPEN:
            spacing = np.minimum(spacing, GROWTH * np.abs(x - tabulator.problem.domain[side]))
    return Spline(x, np.minimum(spacing, (x[-1] - x[0]) / 2), GROWTH)
