"""Find the dates that a problem's functions hide, so that the engine is given them like declared ones."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from freeboundary.arrays import Floats
from freeboundary.methods.finite_difference.stopping.probe import ENDLESS_TIMES, Probe
from freeboundary.methods.finite_difference.stopping.survey import Survey
from freeboundary.numerics.breaks import find_breaks, named_points
from freeboundary.problems.dates import SAME_TIME
from freeboundary.problems.nesting import Nesting
from freeboundary.problems.stopping import OBJECTIVE, StoppingProblem

DENSE = 2**17
"""Times in a dense scan: a feature cannot fall between two if it lasts 1e-5 of a finite horizon, or 1e-3 of
its own time."""
SPARSE = 2**9
DENSE_STATES = np.array([-2.1, 0.13, 1.9])
CANDIDATE_STATES = np.linspace(-5, 5, 200)
SPARSE_STATES = np.linspace(-5, 5, 25) + 0.07
"""In deviations from the start. They are not round, since corners in x usually are."""
UNCHANGED = 1e-14
IN_TIME = "{}(t, x), as a function of t,"


class Scan(NamedTuple):
    """One coefficient at many times and a few states."""

    t: Floats
    x: Floats
    values: Floats
    """A row for each state."""


class Structure(NamedTuple):
    dates: Floats
    scans: dict[str, Scan]
    steady_from: float
    """The time after which nothing was seen to change, or infinity."""


def declared_dates(problem: StoppingProblem) -> Floats:
    if problem.exercise is None and not problem.jumps and not problem.breaks:
        return np.zeros(0)
    dates = np.array(
        [
            *np.ravel(problem.windows if problem.exercise is not None else ()),
            *(problem.jumps or ()),
            *problem.breaks,
        ]
    )
    return np.unique(dates[dates < math.inf])


def find_structure(probe: Probe, survey: Survey) -> Structure:
    sparse_states = survey.across(SPARSE_STATES)
    problem, found, scans, steady_from = probe.problem, [], {}, 0.0
    for name in probe.varying:
        t = _scan_times(problem, name)
        if t.size < SPARSE:  # It is asked only at dates.
            continue
        dense_states = np.union1d(survey.across(DENSE_STATES), _liveliest(probe, survey, name, t[-1]))
        scan = Scan(t, dense_states, _sampler(problem, name, dense_states)(t))
        if name in probe.nested:
            found.append(np.array(probe.nested[name].dates) + probe.times(name, probe.t[:1]))
        else:
            scans[name] = scan
        # A coefficient whose terms cancel is all rounding, unless it is seen beside a size that matters.
        offset = survey.typical(probe, name, 0) if name in ("drift", "discount") else 0
        found.append(hidden_dates(problem, name, scan, sparse_states, offset))
        for times, values in (t, scan.values.T), (probe.t, probe.fields[name]):
            changed = (np.abs(values - values[-1]) > UNCHANGED * (np.abs(values[-1]) + offset)).any(axis=1)
            steady_from = max(steady_from, times[changed].max(initial=0))
    dates = merged(declared_dates(problem), np.concatenate([[], *found]), problem.horizon)
    last = dates.max(initial=0)
    return Structure(dates, scans, last if steady_from <= last else math.inf)


def _liveliest(probe: Probe, survey: Survey, name: str, last: float) -> Floats:
    """Where a payoff or a reward is most likely to show a change. It may be zero at all the other states."""
    if name not in OBJECTIVE:
        return np.zeros(0)
    x = survey.across(CANDIDATE_STATES)
    t = probe.times(name, np.append(probe.t[:: 1 + probe.t.size // 16], last))
    size = np.abs(probe.problem.sample(name, t[:, None], x[None], Nesting(frozen=True))).max(axis=0)
    return np.asarray(x[[np.nan_to_num(size * np.exp(-(CANDIDATE_STATES**2) / 2)).argmax()]])


def merged(dates: Floats, more: Floats, horizon: float) -> Floats:
    """With the further dates that are not within rounding of 0, the horizon, one of these or each other."""
    more = np.sort(more)
    more = more[np.diff(more, prepend=0) > SAME_TIME * more]
    known = np.concatenate([[0], dates, [horizon]])
    after = known.searchsorted(more).clip(1, known.size - 1)
    gaps = np.minimum(more - known[after - 1], known[after] - more)
    return np.union1d(dates, more[gaps > SAME_TIME * (more if math.isinf(horizon) else horizon)])


def _scan_times(problem: StoppingProblem, name: str) -> Floats:
    if name == "payoff" and all(start == end for start, end in problem.windows):
        return np.zeros(0)
    start, end = (problem.windows[0][0], problem.windows[-1][1]) if name == "payoff" else (0, problem.horizon)
    if math.isinf(end):
        first, last = ENDLESS_TIMES.item(1), ENDLESS_TIMES.item(-1)
        return np.asarray(start + first * np.expm1(np.linspace(0, math.log(last / first), DENSE)))
    # Only the payoff is ever asked at the horizon, where the others may be singular.
    return np.linspace(start, end, DENSE + 1)[: DENSE + (name == "payoff")]


def _sampler(
    problem: StoppingProblem, name: str, states: Floats, offset: float = 0
) -> Callable[[Floats], Floats]:
    def sample(t: Floats) -> Floats:
        values = problem.sample(name, t[None], states[:, None], Nesting(frozen=True))
        return np.asarray(values + np.full(t.shape, float(offset)))

    return sample


def hidden_dates(problem: StoppingProblem, name: str, scan: Scan, states: Floats, offset: float) -> Floats:
    t, function = scan.t, getattr(problem, name)
    what = IN_TIME.format(name)
    with Nesting(frozen=True).applied():
        named = named_points(lambda time: function(time[None], states[:, None]), t[0], t[-1])
    sparse, elsewhere = t[:: DENSE // SPARSE], _sampler(problem, name, states, offset)
    if _is_product(scan.values) and _is_product(_sampler(problem, name, np.append(scan.x, states))(sparse)):
        row = [np.abs(scan.values).max(axis=1).argmax()]  # Every state has the same dates.
        return _dense_breaks(problem, name, Scan(t, scan.x[row], scan.values[row]), named, offset)
    candidates = np.union1d(
        _dense_breaks(problem, name, scan, named, offset), find_breaks(elsewhere, sparse, named, what).at
    )
    if len(scan.values) == 1 or not candidates.size:
        return candidates
    # A corner that moves in x passes each state at a time of its own, and makes no date.
    shifted = np.concatenate([scan.x, states])
    shifted += 1e-3 * (np.median(states) - shifted) + 1e-4 * (states[-1] - states[0]) * np.sign(
        np.median(states) - shifted + 1e-300
    )
    again = find_breaks(_sampler(problem, name, shifted, offset), sparse, candidates, what).at
    return candidates[np.isin(candidates, again)]


def _dense_breaks(problem: StoppingProblem, name: str, scan: Scan, named: Floats, offset: float) -> Floats:
    sample = _sampler(problem, name, scan.x, offset)
    return find_breaks(
        lambda t: scan.values + offset if t.size == scan.t.size else sample(t),
        scan.t,
        named,
        IN_TIME.format(name),
    ).at


def _is_product(values: Floats) -> bool:
    """Whether the rows are multiples of one."""
    row, column = np.unravel_index(np.abs(values).argmax(), values.shape)
    factors = values[:, column] / (values[row, column] or 1)
    return all(
        (np.abs(other - factor * values[row]) <= UNCHANGED * np.abs(other)).all()
        for other, factor in zip(values, factors, strict=True)
    )
