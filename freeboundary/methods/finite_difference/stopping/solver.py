"""Solve a stopping problem to a tolerance, or on a grid given by hand."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from _freeboundary.engine.limit import Limit
from freeboundary.engine.estimate import changes, converge, distance
from freeboundary.engine.levels import Marcher
from freeboundary.methods.finite_difference.plan import Plan
from freeboundary.methods.finite_difference.stopping.cuts import UNSETTLED, Effort
from freeboundary.methods.finite_difference.stopping.efforts import efforts, first_look
from freeboundary.methods.finite_difference.stopping.expired import solve_expired
from freeboundary.methods.finite_difference.stopping.model import Model, build
from freeboundary.methods.finite_difference.stopping.probe import Probe
from freeboundary.methods.finite_difference.stopping.reading import Reading, StoppingGauge
from freeboundary.methods.finite_difference.stopping.structure import (
    Structure,
    declared_dates,
    find_structure,
    merged,
)
from freeboundary.methods.finite_difference.stopping.survey import survey
from freeboundary.methods.finite_difference.stopping.tables import MOST_CHECKS, Tabulator
from freeboundary.methods.results import ErrorEstimate, StoppingResult, Work
from freeboundary.numerics.refinement import ConvergenceError
from freeboundary.problems.stopping import StoppingProblem

FEWEST_CELLS = 12
CELLS_PER_PLACE = 1.2
"""These two size a span on the coarsest level."""
ROUGHLY, ROUGH_NODE_STEPS = 0.01, 4_000_000
"""Two efforts must agree to this tolerance, within this much work, before either is solved in earnest."""


class Setup(NamedTuple):
    model: Model
    gauge: StoppingGauge
    marcher: Marcher
    pilot: Limit | None
    dates: tuple[float, ...]


# The survey looks far beyond the states that matter, where coefficients may overflow.
@np.errstate(all="ignore")
def solve(problem: StoppingProblem, plan: Plan) -> StoppingResult:
    if not problem.horizon:
        return solve_expired(problem)
    probe, structure = examine(problem)
    setups = (_set_up(probe, structure, effort, plan) for effort in efforts(probe, structure, plan.tol))
    setup = next(setups)
    certain = math.isfinite(problem.horizon) or (
        setup.model.survey.remote
        and math.isinf(setup.model.effort.horizon)
        and probe.fields["discount"][-1].min() > 0
    )
    if not certain:
        setup, limit, estimate = _settle(setup, setups, plan.tol)
    if plan.grid:
        limit, work = plan.solve_by_hand(setup.marcher, setup.pilot)
        return _result(probe, setup, limit, partial(_measure, setup.model, setup.gauge, limit), work)
    if certain:
        limit, estimate = _converged(setup, plan.tol)
    return _result(
        probe, setup, limit, partial(ErrorEstimate, *estimate), setup.marcher.work(limit.levels[-1])
    )


def examine(problem: StoppingProblem) -> tuple[Probe, Structure]:
    dates = declared_dates(problem)
    probe = Probe.of(problem, dates)
    if not probe.varying:
        return probe, Structure(dates, {}, dates.max(initial=0))
    if not problem.hides_dates:
        return probe, Structure(dates, {}, math.inf)
    structure = find_structure(probe, survey(probe, first_look(probe)))
    return probe if structure.dates.size == dates.size else Probe.of(problem, structure.dates), structure


def _set_up(probe: Probe, structure: Structure, effort: Effort, plan: Plan) -> Setup:
    found, dates = survey(probe, effort), structure.dates[structure.dates <= effort.horizon]
    for _ in range(MOST_CHECKS):
        tabulator = Tabulator(probe, found, structure)
        model = build(tabulator, effort, dates, plan.grading)
        more = merged(dates, np.array(tabulator.hidden), effort.horizon) if tabulator.hidden else dates
        if more.size == dates.size:
            break
        dates = more
    else:
        raise ValueError(
            f"a coefficient changes too abruptly to follow near t={tabulator.hidden[0]:g}; "
            "list the times at which it does so in breaks"
        )
    gauge = StoppingGauge(model, probe)
    marcher = _marcher(model, gauge, plan._replace(lcp=Plan().lcp) if plan.grid else plan)
    pilot, undecided = marcher.run_pilot()
    if any(undecided) and not any(effort.widened):
        wider = effort._replace(widened=(undecided[0], undecided[1]))
        return _set_up(probe, structure._replace(dates=dates), wider, plan)
    return Setup(model, gauge, marcher, pilot, tuple(dates[dates < probe.problem.horizon].tolist()))


def _marcher(model: Model, gauge: StoppingGauge, plan: Plan) -> Marcher:
    cells = max(FEWEST_CELLS, math.ceil(CELLS_PER_PLACE * (model.space.high - model.space.low)))
    return plan.marcher(model.stretches(), cells, gauge.typical)


def _converged(setup: Setup, tol: float) -> tuple[Limit, ErrorEstimate]:
    shared = setup.model.noise + setup.marcher.accuracy
    if shared > tol / 2:
        raise ConvergenceError(
            f"the problem's functions have a relative noise of {setup.model.noise:.0e}, which rules out "
            f"tol={tol:g}; compute them more accurately, or raise tol"
        )
    limit, estimate, _ = converge(setup.marcher, setup.gauge, tol - shared)
    return limit, estimate._replace(value=estimate.value + shared)


def _settle(setup: Setup, setups: Iterator[Setup], tol: float) -> tuple[Setup, Limit, ErrorEstimate]:
    """With no horizon, move the cuts and any stand-in horizon out until that changes nothing."""
    rough, share, worst = _roughly(setup), tol / 2, math.inf
    for further in setups:
        further_rough = _roughly(further)
        if (
            rough
            and further_rough
            and _gap(_coarse(setup), rough, _coarse(further), further_rough)[0] <= 2 * ROUGHLY
        ):
            limit, (better, estimate) = _converged(setup, share)[0], _converged(further, share)
            worst, gap = _gap(setup, limit, further, better)
            if worst <= tol / 2:
                return (
                    further,
                    better,
                    ErrorEstimate(estimate.value + gap.value, estimate.boundary + gap.boundary),
                )
            share = tol / 8  # The gap may have come from the grids.
        setup, rough = further, further_rough
    raise ConvergenceError(
        UNSETTLED
        if worst == math.inf
        else f"{UNSETTLED}, or too slow to settle: it still moves by {worst:.0e}, against tol={tol:g}"
    )


def _roughly(setup: Setup) -> Limit | None:
    """A value that is infinite does not converge at all, so the search for this is kept short."""
    with contextlib.suppress(ConvergenceError):
        return converge(setup.marcher, _coarse(setup).gauge, ROUGHLY, ROUGH_NODE_STEPS).limit
    return None


def _coarse(setup: Setup) -> Setup:
    """A value of 0 is as settled as any other."""
    gauge = copy.copy(setup.gauge)
    gauge.least_share = ROUGHLY
    return setup._replace(gauge=gauge)


def _gap(one: Setup, limit: Limit, other: Setup, better: Limit) -> tuple[float, ErrorEstimate]:
    """Between two efforts, at the start and at the boundaries that both have."""
    values = [setup.gauge.values([solved])[0] for setup, solved in ((one, limit), (other, better))]
    value = float((np.abs(values[0].numbers - values[1].numbers) / values[1].units).max())
    edges = one.gauge.boundaries([better, limit])
    gaps = np.maximum(np.nan_to_num(changes(edges)[0], posinf=0) - edges.doubts, 0)
    in_units = float((gaps / edges.units).max(initial=0))
    return max(value, in_units), ErrorEstimate(value, float(gaps.max(initial=0)))


@np.errstate(all="ignore")
def _measure(model: Model, gauge: StoppingGauge, given: Limit) -> ErrorEstimate:
    """A single grid's errors, measured against a solve to a tolerance."""
    plan = Plan()
    marcher = _marcher(model, gauge, plan)
    marcher.run_pilot()
    better, own, _ = converge(marcher, gauge, plan.tol)
    value, boundary = distance(gauge, given, better)
    return ErrorEstimate(value + own.value, boundary + own.boundary)


def _result(
    probe: Probe, setup: Setup, limit: Limit, estimate: Callable[[], ErrorEstimate], work: Work
) -> StoppingResult:
    model, reading = setup.model, Reading(setup.model, limit, probe.problem.sign)
    return StoppingResult(
        value=reading.value,
        intervals=reading.intervals,
        grid=reading.grid,
        solved_range=model.survey.solved,
        meshed_range=model.survey.meshed,
        searched_range=model.survey.searched,
        dates=setup.dates,
        last_time=model.effort.last_time,
        pace=probe.pace,
        floor=setup.gauge.floor(limit),
        estimate=estimate,
        work=work,
        effort=limit.levels[-1].effort,
    )
