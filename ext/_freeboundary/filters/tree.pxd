from libc.string cimport memcpy

from _freeboundary.numerics.gauss cimport Quadrature
from _freeboundary.filters.panel cimport Panel


cdef struct Moments:
    double log_mass, mean, variance

cdef struct Node:
    double low, high, log_reach  # log_reach is the log of |b| at `high`.
    Moments moments[3]  # Of the measure times 1, |b| and b².
    Node* children  # Two, or NULL in a leaf.
    const Panel* panel  # Set in a leaf that holds a density.
    # The atoms of a leaf, or else the node's Gauss rule, if it has one.
    const double* y
    const double* log_weight
    int size


cdef inline void add_rule(const Node* node, Quadrature* rule) noexcept nogil:
    memcpy(&rule.y[rule.size], node.y, node.size * sizeof(double))
    memcpy(&rule.log_weight[rule.size], node.log_weight, node.size * sizeof(double))
    rule.size += node.size


cdef class Tree:
    cdef readonly double edge
    cdef readonly tuple parts
    cdef const double[::1] low, high
    cdef const double[:, ::1] series
    cdef double scale
    cdef Node* nodes
    cdef Panel* panels
    cdef double* rules
    cdef Py_ssize_t count, rule_count

    cdef Py_ssize_t _cut(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef Py_ssize_t _count_forks(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef void _grow(self, Node* node, Py_ssize_t start, Py_ssize_t stop, Quadrature* scratch) noexcept nogil
    cdef void _leaf(self, Node* node, Py_ssize_t start, Py_ssize_t stop, Quadrature* scratch) noexcept nogil
    cdef void _join(self, Node* node, Quadrature* scratch) noexcept nogil
