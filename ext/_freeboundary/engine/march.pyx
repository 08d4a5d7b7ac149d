"""The march back through time: one step after another through each stretch, and across the dates between."""

cimport cython
from libc.math cimport INFINITY, fabs, hypot, nextafter, sqrt

from _freeboundary.engine.clock cimport Clock, Instant
from _freeboundary.engine.dates cimport cross
from _freeboundary.engine.equation cimport ABOVE, BELOW, OPEN, STOP, WAIT, End, Equation, Scales
from _freeboundary.engine.fixed cimport FixedStep
from _freeboundary.engine.lcp cimport Tridiagonal
from _freeboundary.engine.level cimport Level, Row
from _freeboundary.engine.mesh cimport Mesh, Span
from _freeboundary.engine.outline cimport CORNER, EDGE, END, GUIDE, MEMORY, Mark, Search
from _freeboundary.engine.seeds cimport sow
from _freeboundary.engine.sheet cimport Sheet
from _freeboundary.engine.step cimport Step, Weights
from _freeboundary.engine.tracker cimport Tracker, predict
from _freeboundary.numerics.interrupt cimport allow_interrupt

from _freeboundary.engine.mesh import shapes

cdef enum:
    # A step that has not settled after so many attempts is taken as it is, and any misfit shows in the
    # differences between levels. Half way there the outline is frozen, in case it flickers between two.
    MOST_ATTEMPTS = 48
    # Nodes are kept for about this many in all.
    KEPT_NODES = 1_000_000

# Each step towards a stationary solution is this much longer than the last.
cdef double SETTLING = 8
# It has settled once a step of this many times the first changes nothing by more than this share.
cdef double LONG = 1e4, SETTLED = 1e-13
# An edge leaps if it would cross more than this share of its span in a step of the coarsest level. A leap is
# an event if it covers this share of the noise's spread.
cdef double LEAP = 0.5
# An edge that moves outwards makes a layer of its own once it has outrun about this many spreads of noise.
cdef double SWEEPING = 4
# The pilot's steps keep each edge this near to the parabola through its last three places, in layers.
cdef double ROUGHNESS = 0.06
# Its steps shrink by at most this much: at an event, which no step resolves; and elsewhere.
cdef double AT_EVENTS = 8, AT_TURNS = 4096
# It leaves alone this share of each stretch, next to the date, where no boundary is promised.
cdef double UNPROMISED = 0.005
cdef Weights IMPLICIT = Weights(1, 0, 0), TRAPEZOID = Weights(0.5, 0.5, 0)
cdef double[4] OPENING_RULE = [1, 1, 0, 0]


@cython.final
cdef class March:
    """One level, with `cells` in each waiting span. `accuracy` is that of the tracker.

    Given a `sheet`, the nodes are its own and stay fixed, and the solution is written there.
    """

    cdef Step step
    cdef FixedStep fixed
    cdef long long sweeps_before
    cdef Tracker tracker
    cdef Mesh probe
    cdef readonly Level level
    cdef const double[:, ::1] stages
    cdef Py_ssize_t opening, stride, unchecked
    cdef double typical
    # The row in hand, and the one before.
    cdef Row row
    cdef Instant now, before
    # What edges are smooth functions of, for the step in hand and the last few.
    cdef double ticks[MEMORY + 1]
    # The time left one step before; the step's share of the unwarped clock; and the time over which speeds
    # are averaged.
    cdef double older_left, pace, recall
    # Whether the stretch began with new kinks; whether the nodes stood still in the last step, or must in the
    # next; and whether the seeds of an equation that does not vary have all been opened.
    cdef bint in_root_time, fresh, stood, leapt, sown
    # Whether one ever waited at the low or the high cut although waiting loses there.
    cdef readonly bint undecided[2]

    def __init__(self, Py_ssize_t cells, scheme, Tridiagonal lcp, double accuracy=0, double typical=0,
                 Sheet sheet=None):
        spacing = shapes(cells)
        self.step = Step(lcp, Mesh(cells, spacing), Mesh(cells, spacing))
        self.tracker, self.level, self.typical = Tracker(self.step, accuracy), Level(cells), typical
        self.opening, self.stages, self.in_root_time = scheme.opening, scheme.stages, scheme.in_root_time
        self.sweeps_before = lcp.sweeps
        if sheet is not None:
            self.fixed, self.level.widest = FixedStep(lcp, sheet, scheme.own_rate, typical), cells
            return
        self.opening = max(self.opening, 1)  # A fitted mesh is born in its first step, with no earlier rate.
        self.probe = Mesh(cells, spacing)
        self.probe.outline.insert(0, END, 0, WAIT)
        self.probe.outline.insert(1, END, 1, STOP)
        self.probe.outline.marks[0].spread = self.probe.outline.marks[1].spread = INFINITY
        self.probe.arrange()

    def run(self, list stretches, list counts, list fractions=None):
        """March through the stretches, latest first, in so many steps each. Return whether all went well.

        Given an empty list of `fractions` this is a pilot: it shortens the steps that are too rough, and
        lists for each stretch the fractions at which they ended, or None if it shortened none.
        """
        cdef Equation equation, later = None
        cdef Clock clock
        cdef Py_ssize_t count
        self.stride = 1 + 2 * self.level.cells * sum(counts) // KEPT_NODES
        if self.fixed is not None and self.level.cells * sum(counts) <= KEPT_NODES:
            self.stride = 1
        self.level.expect(sum(counts), self.stride)
        for self.row.stretch, (stretch, count) in enumerate(zip(stretches, counts)):
            equation, clock = stretch.equation, stretch.clock
            self.step.equation = equation
            self._enter(later, equation, clock, stretch.seamless)
            taken = None if fractions is None else []
            if clock.start == clock.end:
                self._record(1, clock.start, False, True)
            elif not (self._settle(clock) if clock.end == INFINITY else self._march(clock, count, taken)):
                return False
            if fractions is not None:
                fractions.append(taken if len(taken) > count else None)
            later = equation
        return True

    cdef int _enter(self, Equation later, Equation equation, Clock clock, bint seamless) except -1:
        """Leave in the old mesh the solution at the end of a stretch, in the terms of its own equation."""
        cdef Py_ssize_t i
        cdef Mark* mark
        equation.move_to(clock.end if clock.end < INFINITY else clock.start)
        if self.fixed is not None:
            self.fixed.enter(equation)
            if clock.start < clock.end < INFINITY:
                # A date has its own row, so this one is the instant before.
                self._record(0, clock.end if later is None else nextafter(clock.end, 0), False, True)
            return 0
        self.row.epoch += 1
        self.sown, self.recall = False, min(0.01 * (clock.end - clock.start), 1e200)
        if later is None:
            self.step.old.outline.begin(equation, STOP if equation.plays[<int> STOP] else WAIT)
            self.step.old.blank(equation)
        elif not seamless:
            with nogil:
                cross(later, self.step.old, equation, self.step.mesh, self.typical, self.tracker.accuracy)
            self.step.swap()
        self.leapt, self.fresh = True, not seamless
        for i in range(self.step.old.outline.count):
            mark = self.step.old.outline.marks + i
            if mark.kind == EDGE:
                mark.known, mark.variance, mark.speed, mark.earlier_speed = 0, 0, 0, 0
        return 0

    cdef int _march(self, Clock clock, Py_ssize_t count, list taken) except -1:
        cdef bint pilot = taken is not None
        cdef double done = 0, usual = 1.0 / count, length = usual, roughness = 0, reached
        cdef Py_ssize_t k = 0, stage
        cdef const double* rule
        self.now = Instant(clock.end, 0, 0)
        with nogil:
            while done < 1:
                # Lengths are `usual` over a power of two, so the fractions are those of the other levels.
                reached = min(round_to(done + length, length), 1.0)
                for stage in range(1 if k < self.opening else self.stages.shape[0]):
                    rule = &OPENING_RULE[0] if k < self.opening else &self.stages[stage, 0]
                    self._aim(clock, reached - (reached - done) * (1 - rule[0]))
                    self._weigh(Weights(rule[1], rule[2], rule[3]), k == 1 and not stage)
                    self.pace = clock.unwarped(reached) - clock.unwarped(done)
                    if not self._solve(k, (reached - done) * clock.steps):
                        roughness = INFINITY
                    elif pilot and self.now.left > UNPROMISED * (clock.end - clock.start):
                        roughness = self._roughness(usual / length) if k >= MEMORY else 0
                    else:
                        roughness = 0
                    # Only a first stage can be taken back.
                    if pilot and not stage and roughness > 1 and length * AT_TURNS > usual:
                        self.now, length = self.before, length / 2
                        break
                    if roughness == INFINITY:
                        return False
                    self._accept()
                else:
                    k, done = k + 1, reached
                    self.row.event = self.row.event and k > 1
                    self._record(done, self.now.t, True, k % self.stride == 0 or done == 1)
                    if pilot:
                        with gil:
                            taken.append(clock.unwarped(done))
                        # Roughness goes like the cube of the step.
                        if length < usual and roughness < 1.0 / 12 and is_multiple(done, 2 * length):
                            length *= 2
        return True

    cdef int _settle(self, Clock clock) except -1:
        """Take implicit steps that grow vast. They find the least solution, as a growing horizon would."""
        cdef double length = clock.scale, left = 0, change
        cdef Py_ssize_t k
        with nogil:
            for k in range(clock.steps):
                self.before, self.now = Instant(clock.start, left, 0), Instant(clock.start, left + length, 0)
                self.step.weights = self.step.motion = IMPLICIT
                self.step.dt, self.leapt = length, self.leapt or k < MEMORY
                self.ticks[0], self.pace = k + 1, 1 / 16.0
                if not self._solve(k, 1):
                    return False
                change = self.step.relative_change() if self.fixed is None else self.fixed.relative_change()
                self._accept()
                self._forget()
                if change < SETTLED and length >= min(LONG * clock.scale, clock.grading):
                    break
                left, length = left + length, min(SETTLING * length, clock.grading)
        self.row.event = False
        self._record(1, clock.start, True, True)
        return True

    cdef int _record(self, double fraction, double t, bint stepped, bint with_nodes) except -1 nogil:
        self.row.fraction, self.row.t, self.row.stepped = fraction, t, stepped
        self.row.sweeps, self.sweeps_before = self.step.lcp.sweeps - self.sweeps_before, self.step.lcp.sweeps
        if self.fixed is None:
            self.level.record(self.step.old, self.row, with_nodes)
        else:
            self.level.note(self.row)
            self.fixed.record(t, self.row.stretch, with_nodes)
        self.level.steps += stepped
        self.row.event, self.row.residual = False, 0
        return 0

    cdef void _forget(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.step.old.outline.count):
            self.step.old.outline.marks[i].known = min(self.step.old.outline.marks[i].known, 1)

    cdef int _aim(self, Clock clock, double fraction) except -1 nogil:
        self.before, self.now = self.now, clock.at(fraction)
        self.step.dt = (
            self.now.left - self.before.left if self.now.left < self.now.t else self.before.t - self.now.t)
        self.ticks[0] = self.now.tick
        return self.step.equation.move_to(self.now.t)

    cdef void _weigh(self, Weights weights, bint second) noexcept nogil:
        """Apply a rule in the root of the time since the date. That is exact on a kink that spreads."""
        if second and weights.older:  # The rate at the date itself may be infinite.
            weights = TRAPEZOID
        self.step.motion = weights
        if self.in_root_time and not self.step.equation.carries:
            weights = Weights(weights.new * sqrt(self.now.left), weights.last * sqrt(self.before.left),
                              weights.older * sqrt(self.older_left))
        cdef double total = weights.new + weights.last + weights.older
        self.step.weights = Weights(weights.new / total, weights.last / total, weights.older / total)

    cdef int _solve(self, Py_ssize_t k, double share) except -1 nogil:
        """Attempt a step, which is this `share` of one on the coarsest level, until its outline fits."""
        cdef Py_ssize_t attempt
        cdef bint solved
        if self.fixed is not None:
            return self.fixed.solve(self.step.dt, self.step.weights)
        self._predict(k)
        self.step.still = self.leapt
        for attempt in range(MOST_ATTEMPTS):
            if self.step.still and k > 1:
                self.step.mesh.outline.drop_overtaken_guides()
            if not self._lay():
                continue
            self.step.still = self.step.still or self._has_changed(share)
            if self.step.still and self.step.weights.older and not self.stood:
                self._weigh(TRAPEZOID, False)  # The rates of one step earlier belong to other states.
            allow_interrupt(&self.unchecked, self.step.mesh.rows + 200)
            solved = self.step.solve() and self.step.is_finite()
            if not solved:
                if self.step.still:
                    return False
                self.step.still = True  # The nodes move so fast that the matrix has lost its dominance.
                continue
            if attempt == MOST_ATTEMPTS - 1 or self.tracker.adjust(2 * attempt < MOST_ATTEMPTS):
                return True
        return False

    cdef int _predict(self, Py_ssize_t k) except -1 nogil:
        cdef Py_ssize_t i
        cdef Mark* mark
        cdef double guess, low, high
        self.step.mesh.outline.copy(self.step.old.outline)
        cdef Mark* marks = self.step.mesh.outline.marks
        for i in range(self.step.mesh.outline.count):
            mark = marks + i
            mark.search, mark.doubt = Search(-INFINITY, INFINITY, 0, 0, 0), 0
            if mark.kind == EDGE and mark.known:
                guess = predict(mark.places, self.ticks, min(mark.known, <int> MEMORY), 0.01 * mark.layer)
                low = marks[self.step.mesh.outline.firm(i, -1)].place
                high = marks[self.step.mesh.outline.firm(i, 1)].place
                if self.step.equation.varying:  # Then the neighbours may be moving too.
                    low, high = self.step.equation.low, self.step.equation.high
                mark.place = max((3 * low + mark.place) / 4, min(guess, (3 * high + mark.place) / 4))
        if k == 1 and self.step.equation.carries:
            self.step.mesh.outline.guide_edges()  # The gain's curvature jumps where an edge sets out.
        self.step.mesh.outline.follow_corners(self.step.equation)
        if self.step.equation.varying or not self.sown:
            sow(self.step.equation, self.step.mesh.outline, self.probe, self.step.dt)
        if k == 0 and self.fresh:
            self._guide_kinks()
        if self.step.equation.carries:
            self.step.mesh.outline.carry_guides(self.step.equation, self.step.dt)
        return 0

    cdef int _guide_kinks(self) except -1 nogil:
        """Give a guide to each fresh kink that will leave the mark that it lies on."""
        cdef Py_ssize_t i
        cdef Mark* mark
        for i in range(self.step.old.outline.count):
            mark = self.step.old.outline.marks + i
            if mark.kind == EDGE:
                self.step.mesh.outline.guide(mark.place, 1 if mark.above == WAIT else -1, 0)
            elif mark.kind == CORNER and self.step.equation.carries and not mark.variance:
                self.step.mesh.outline.guide(
                    mark.place, -1 if self.step.equation.scales(mark.place, ABOVE).speed > 0 else 1, 0)
        return 0

    cdef int _lay(self) except -1 nogil:
        """Lay the nodes for the outline as it stands, and return whether all are in range."""
        cdef Py_ssize_t i, excess, count = self.step.mesh.outline.count
        cdef Mark* mark
        cdef Scales scales
        cdef End end
        cdef bint in_range = True
        cdef double shortest, outward
        mark = self.step.mesh.outline.marks
        self.step.equation.expect(mark[1].place, mark[count - 2].place)
        for i in range(count):
            mark, end = self.step.mesh.outline.marks + i, self.step.equation.ends[<int> (i > 0)]
            mark.layer, mark.spread, mark.steepness, mark.added = INFINITY, INFINITY, 0, 0
            if mark.above != WAIT and self.step.mesh.outline.below(i) != WAIT:
                mark.variance = 0
            elif mark.kind != END or not (end.kind == OPEN or end.gap):
                scales = self.step.equation.scales(
                    mark.target if mark.kind == GUIDE else mark.place, ABOVE if mark.above == WAIT else BELOW)
                mark.added = scales.variance * self.step.dt
                shortest = self.step.equation.shortest(mark.place)
                mark.spread = max(sqrt(mark.variance + mark.added), shortest)
                if mark.kind != GUIDE:
                    # The speed lags by a whole step. A lag of one unequal stage would make the nodes zigzag.
                    outward = mark.earlier_speed if self.stages.shape[0] > 1 else mark.speed
                    outward = -outward if mark.above == WAIT else outward
                    mark.steepness = max(2 * outward / scales.variance - SWEEPING / mark.spread, 0.0)
                    mark.steepness = hypot(scales.steepness, mark.steepness)
                    if shortest:  # A layer that is too thin to matter needs no nodes.
                        shortest = max(self.tracker.accuracy / 10, shortest)
                        mark.steepness /= 1 + (mark.steepness * shortest) ** 2
                mark.layer = 1 / sqrt(1 / (mark.spread * mark.spread) + mark.steepness * mark.steepness)
        self.step.mesh.outline.squeeze_guides(self.step.equation)
        self.step.mesh.arrange()
        for i in range(self.step.mesh.count):
            excess = self.step.mesh.lay(self.step.equation, self.step.mesh.spans + i)
            if excess:
                self.tracker.retreat(self.step.mesh.spans + i, excess)
                in_range = False
        return in_range

    cdef bint _has_changed(self, double share) noexcept nogil:
        """Whether the nodes cannot follow their marks from the last step."""
        cdef Mark* new = self.step.mesh.outline.marks
        cdef Mark* old = self.step.old.outline.marks
        cdef Py_ssize_t i, j
        cdef double before, after, most
        if not self.step.mesh.outline.matches(self.step.old.outline):
            return True
        for i in range(self.step.mesh.outline.count):
            if new[i].kind == EDGE:
                j = self.step.mesh.outline.firm(i, 1 if new[i].above == WAIT else -1)
                before, after = fabs(old[j].place - old[i].place), fabs(new[j].place - new[i].place)
                most = min(LEAP * share, self.pace if self.stood and after < before else INFINITY)
                most = max(before, after) * max(most, self.step.dt / self.now.left)
                if not new[i].known or (not self.step.equation.connected and fabs(after - before) > most):
                    return True
        return False

    cdef bint _is_watched(self, const Mark* mark) noexcept nogil:
        return mark.kind == EDGE and self.step.equation.watches(mark.boundary)

    cdef bint _is_event(self) noexcept nogil:
        """Whether a watched edge has appeared, vanished or leapt in the step in hand."""
        cdef Py_ssize_t i, change = 0
        cdef Mark* mark
        for i in range(self.step.mesh.outline.count):
            change += self.step.mesh.outline.marks[i].touch != WAIT
        for i in range(self.step.old.outline.count):
            change -= self.step.old.outline.marks[i].touch != WAIT
        if change:
            return True
        for i in range(self.step.mesh.outline.count if self.step.still else 0):
            mark = self.step.mesh.outline.marks + i
            if self._is_watched(mark):
                change += 1
                if not mark.known or fabs(mark.found - mark.places[0]) > LEAP * mark.spread:
                    return True
        for i in range(self.step.old.outline.count if self.step.still else 0):
            change -= self._is_watched(self.step.old.outline.marks + i)
        return change != 0

    cdef double _roughness(self, double shrunk) noexcept nogil:
        """Above 1 if the step in hand, already `shrunk` by this factor, is too long to be extrapolated."""
        cdef double roughness = 0, unit
        cdef Py_ssize_t k, cells = self.level.cells, side, node
        cdef Span* span
        cdef Mark* mark
        # The miss as it would be if the last three steps had been as short as this one.
        cdef double even = 6 * (self.ticks[0] - self.ticks[1]) ** 2 / (
            (self.ticks[0] - self.ticks[2]) * (self.ticks[0] - self.ticks[3]))
        if self._is_event():
            return 2.0 if shrunk < AT_EVENTS else 0.5
        for k in range(self.step.mesh.count):
            span = self.step.mesh.spans + k
            for side in range(2):
                mark, node = self.step.mesh.outline.marks + span.mark + side, side * (cells - 1)
                if self._is_watched(mark) and mark.known >= 3:
                    unit = min(span.nodes.state[cells] - span.nodes.state[0], mark.layer * (
                        (span.nodes.state[node + 1] - span.nodes.state[node])
                        / (span.nodes.place[node + 1] - span.nodes.place[node])))
                    unit = max(unit, 0.01 * (span.nodes.state[cells] - span.nodes.state[0]), 1e3 * mark.doubt)
                    roughness = max(roughness, even * fabs(
                        mark.boundary - predict(mark.states, self.ticks, 3, INFINITY)) / (ROUGHNESS * unit))
        return roughness

    cdef int _accept(self) except -1 nogil:
        cdef Py_ssize_t i, j
        cdef Mark* mark
        cdef Span* span
        self.row.residual = max(self.row.residual, self.step.lcp.residual)
        self.older_left = self.before.left
        if self.fixed is not None:
            return self.fixed.commit()
        self.step.commit()
        self.step.mesh.settle(self.step.equation)
        self.sown = self.step.mesh.outline.matches(self.step.old.outline)
        self.row.epoch += not self.sown
        self.row.event = self.row.event or self._is_event()
        for i in range(self.step.mesh.outline.count):
            mark = self.step.mesh.outline.marks + i
            mark.variance += mark.added
            if (mark.above != WAIT) + (self.step.mesh.outline.below(i) != WAIT) > (mark.kind == END):
                mark.touch = WAIT
            if mark.kind == EDGE:
                mark.earlier_speed = mark.speed
                if mark.known and self._is_watched(mark):
                    mark.speed += (mark.found - mark.places[0] - mark.speed * self.step.dt) / (
                        self.recall + self.step.dt)
                for j in range(MEMORY - 1, 0, -1):
                    mark.places[j], mark.states[j] = mark.places[j - 1], mark.states[j - 1]
                mark.places[0], mark.states[0], mark.known = mark.found, mark.boundary, mark.known + 1
        for j in range(2 if self.step.mesh.count else 0):
            span = self.step.mesh.spans + j * (self.step.mesh.count - 1)
            if self.step.mesh.outline.marks[span.mark + j].kind == END:
                self.undecided[j] |= (
                    self.step.equation.ends[j].kind == OPEN and span.nodes.lower[j * self.level.cells] == 0)
        for j in range(MEMORY, 0, -1):
            self.ticks[j] = self.ticks[j - 1]
        self.stood = self.step.still and not self.leapt
        self.leapt = False
        self.step.swap()
        return 0


cdef inline double round_to(double value, double unit) noexcept nogil:
    cdef double whole = <long long> (value / unit + 0.5)
    return 1 if whole * unit > 1 - unit / 2 else whole * unit


cdef inline bint is_multiple(double value, double unit) noexcept nogil:
    return fabs(value / unit - <long long> (value / unit + 0.5)) < 0.01
