"""The filter of any law, from a tree for each side.

A batch of x walks the tree once, breadth first. Every node that it meets raises a floor under the two sums
that the filter needs. A node is then dropped if it is negligible beside those floors, summed by its rule if
that is accurate enough, and opened otherwise.
"""

from libc.math cimport INFINITY, fabs, log, sqrt

from _freeboundary.filters.filter cimport Filter, Sides
from _freeboundary.numerics.gauss cimport CAPACITY, LONGEST, ORDER, Quadrature
from _freeboundary.filters.panel cimport Panel, add_points, resolves, summit
from _freeboundary.filters.quadrature_sum cimport BATCH, LANES, largest, sum_rule
from _freeboundary.numerics.simd cimport Output, vectorised
from _freeboundary.filters.tree cimport Moments, Node, Tree, add_rule


cdef enum:
    QUEUE = 512

cdef double DIGITS = 27  # In nats: 2e-12, which the bounds overstate.
cdef double ROUNDING = 9  # A Gauss rule's own rounding shows once its bound is this far above the floor.

cdef struct Batch:
    double t, edge, least_x, most_x
    int count, power  # The sums are of |b|^power and |b|^(power + 1).
    double x[BATCH]
    double floors[2][BATCH]


cdef vectorised _raise_by_moments(Batch* batch, const Node* node) noexcept nogil:
    """Jensen's inequality gives a line in x. The last term allows for rounding in huge exponents."""
    cdef Moments part
    cdef double level, rise
    cdef int i, k
    for k in range(2):
        part = node.moments[batch.power + k]
        level = part.log_mass - batch.t * (part.mean * part.mean + part.variance) / 2
        for i in range(batch.count):
            rise = part.mean * batch.x[i]
            batch.floors[k][i] = max(batch.floors[k][i], level + rise - 1e-14 * (fabs(level) + fabs(rise)))


cdef vectorised _kernel_peaks(const Batch* batch, const Node* node, Output peaks) noexcept nogil:
    cdef double t = batch.t, inverse = 1 / (t + 1e-300), low = node.low, high = node.high, y
    cdef int i
    for i in range(batch.count):
        y = summit(batch.x[i], inverse, low, high)
        peaks[i] = y * (batch.x[i] - y * t / 2)


cdef vectorised _panel_peaks(const Batch* batch, const Panel* panel, Output peaks) noexcept nogil:
    """The log of the integrand at its highest, to within the panel's roughness."""
    cdef double t = batch.t, low = panel.low, width = panel.width, level = panel.level, rise = panel.slope
    cdef double curvature = panel.curvature + t * width * width, inverse = 1 / (curvature + 1e-300), slope, v
    cdef int i
    for i in range(batch.count):
        slope = rise + (batch.x[i] - t * low) * width
        v = summit(slope, inverse, 0, 1)
        peaks[i] = level + low * (batch.x[i] - low * t / 2) + v * (slope - v * curvature / 2)


cdef inline double _peak_width(const Batch* batch, const Panel* panel) noexcept nogil:
    """The least share of the panel over which the integrand stays near its peak."""
    cdef double curvature = panel.curvature + batch.t * panel.width * panel.width
    cdef double falling = -panel.slope - (batch.least_x - batch.t * panel.low) * panel.width
    cdef double rising = panel.slope + (batch.most_x - batch.t * panel.low) * panel.width - curvature
    return 1 / (1 + max(falling, rising, 0.0) + sqrt(curvature))


cdef vectorised _raise_by_panel(Batch* batch, const Panel* panel) noexcept nogil:
    cdef double peaks[BATCH]
    cdef double share = _peak_width(batch, panel), level
    cdef double log_near = log(batch.edge + panel.low + panel.width * share / 2 + 1e-300)
    cdef int i, k
    _panel_peaks(batch, panel, peaks)
    for k in range(2):
        level = log(share) - panel.roughness[0] + (batch.power + k) * log_near
        for i in range(batch.count):
            batch.floors[k][i] = max(batch.floors[k][i], level + peaks[i] - 1e-14 * fabs(peaks[i]))


cdef vectorised _over_floors(const Batch* batch, Output peaks, double first, double second) noexcept nogil:
    cdef int i
    for i in range(batch.count):
        peaks[i] += max(first - batch.floors[0][i], second - batch.floors[1][i])


cdef double _excess(const Batch* batch, const Node* node) noexcept nogil:
    """The log of a bound on the node's share of either sum, at any x."""
    cdef double peaks[BATCH]
    cdef double level = node.moments[0].log_mass
    if node.panel:
        level = node.panel.roughness[0]
        _panel_peaks(batch, node.panel, peaks)
    else:
        _kernel_peaks(batch, node, peaks)
    if batch.power:
        level += node.log_reach
    _over_floors(batch, peaks, level, level + node.log_reach if node.log_reach > -INFINITY else -1e300)
    return largest(peaks, batch.count)


cdef bint _rule_serves(const Batch* batch, const Node* node) noexcept nogil:
    cdef double half = (node.high - node.low) / 2, pull = batch.t * (node.low + half)
    cdef double tilt = half * max(batch.most_x - pull, pull - batch.least_x)
    cdef double excess = _excess(batch, node) if node.size else INFINITY
    return excess < ROUNDING and resolves(tilt, batch.t * half * half / 2, 2 * ORDER - 1, DIGITS + excess)


cdef inline void _meet(Batch* batch, const Node* node) noexcept nogil:
    if node.panel:
        _raise_by_panel(batch, node.panel)
    else:
        _raise_by_moments(batch, node)


cdef void _apply(Quadrature* rule, const Batch* batch, int count, double* log_mass,
                 double* mean) noexcept nogil:
    """Sum a rule, which this spoils, at the first `count` of the batch's x."""
    cdef int i
    for i in range(rule.size):
        rule.log_weight[i] += _fixed_factor(batch, rule.y[i])
    sum_rule(rule, batch.x, count, log_mass, mean)


cdef inline double _fixed_factor(const Batch* batch, double y) noexcept nogil:
    """The log of the part of the integrand that does not depend on x."""
    return (log(batch.edge + y) if batch.power else 0) - batch.t * y * y / 2


cdef bint _take(const Node* node, const Batch* batch, double digits, Quadrature* rule) noexcept nogil:
    """Add the node's points to the rule, or return False if the range of x asks for too many."""
    cdef double log_mass, mean
    if rule.size > CAPACITY - LONGEST - LANES:
        if batch.least_x < batch.most_x:
            return False
        # At a single x, one point can stand for all those so far.
        _apply(rule, batch, 1, &log_mass, &mean)
        rule.size, rule.y[0] = 1, mean
        rule.log_weight[0] = log_mass - batch.x[0] * mean - _fixed_factor(batch, mean)
    if node.panel:
        return add_points(node.panel, batch.t, batch.least_x, batch.most_x, digits, batch.power + 1, rule)
    add_rule(node, rule)
    return True


cdef bint _gather(const Node* top, Batch* batch, Quadrature* rule) noexcept nogil:
    """Add the points under `top` that the batch needs, or return False if its range of x is too wide."""
    cdef const Node* queue[QUEUE]
    cdef const Node* node
    cdef int head = 0, tail = 1, leaves = 0, i
    cdef double excess
    queue[0] = top
    while head < tail:
        node = queue[head]
        head += 1
        if not node.children:  # Leaves wait for the final floors, in the spent part of the queue.
            queue[leaves] = node
            leaves += 1
        elif _excess(batch, node) > -DIGITS:
            _meet(batch, node.children)
            _meet(batch, node.children + 1)
            if _rule_serves(batch, node):
                if not _take(node, batch, 0, rule):
                    return False
            elif tail + 2 <= QUEUE:
                queue[tail], queue[tail + 1] = node.children, node.children + 1
                tail += 2
            elif batch.least_x < batch.most_x:
                return False
            else:
                _gather(node, batch, rule)
    for i in range(leaves):
        excess = _excess(batch, queue[i])
        if excess > -DIGITS and not _take(queue[i], batch, DIGITS + min(excess, 1), rule):
            return False
    return True


cdef void _integrate(Tree tree, int power, double t, const double* x, int count, double* log_mass,
                     double* mean) noexcept nogil:
    """Integrate |b|^power·exp(xy - ty²/2), for at most BATCH values of x."""
    cdef Batch batch
    cdef Quadrature rule
    cdef const Node* root = tree.nodes
    cdef int i, half = count // 2
    batch.t, batch.edge, batch.power, batch.least_x, batch.most_x = t, tree.edge, power, x[0], x[0]
    batch.count, rule.size = (count + LANES - 1) // LANES * LANES, 0
    for i in range(batch.count):
        batch.x[i], batch.floors[0][i], batch.floors[1][i] = x[min(i, count - 1)], -1e300, -1e300
        batch.least_x, batch.most_x = min(batch.least_x, batch.x[i]), max(batch.most_x, batch.x[i])
    if _gather(root, &batch, &rule) if root.children else _take(root, &batch, DIGITS + 1, &rule):
        _apply(&rule, &batch, count, log_mass, mean)
    else:
        _integrate(tree, power, t, x, half, log_mass, mean)
        _integrate(tree, power, t, x + half, count - half, log_mass + half, mean + half)


cdef void _side(Tree tree, double sign, int power, double t, const double* x, int count, double* log_mass,
                double* mean) noexcept nogil:
    cdef double tilted[BATCH]
    cdef int i
    if tree is None or (power and tree.nodes.log_reach == -INFINITY):
        for i in range(count):
            log_mass[i], mean[i] = -INFINITY, 0
        return
    for i in range(count):
        tilted[i] = min(max(sign * x[i] - tree.edge * t, -1e150), 1e150)
    _integrate(tree, power, t, tilted, count, log_mass, mean)
    for i in range(count):
        log_mass[i] += tree.edge * (sign * x[i] - tree.edge * t / 2)
        mean[i] = sign * (tree.edge + mean[i])


cdef class TreeFilter(Filter):
    """The law in two trees, over exp(log_total), and times |b| if `weighted`. An empty side has None."""

    cdef Tree lower, upper
    cdef double log_total
    cdef bint weighted

    def __init__(self, Tree lower, Tree upper, double log_total, bint weighted):
        self.lower, self.upper, self.log_total, self.weighted = lower, upper, log_total, weighted

    cdef void fill(self, double t, const double* x, Py_ssize_t count, Sides* out) noexcept nogil:
        cdef double columns[4][BATCH]
        cdef int i, size
        while count > 0:
            size = min(count, BATCH)
            _side(self.lower, -1, self.weighted, t, x, size, columns[0], columns[2])
            _side(self.upper, 1, self.weighted, t, x, size, columns[1], columns[3])
            for i in range(size):
                out[i].log_lower, out[i].mean_lower = columns[0][i] - self.log_total, columns[2][i]
                out[i].log_upper, out[i].mean_upper = columns[1][i] - self.log_total, columns[3][i]
            x, out, count = x + size, out + size, count - size
