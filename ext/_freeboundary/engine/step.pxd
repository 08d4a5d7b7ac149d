cimport cython

from _freeboundary.engine.equation cimport Equation, Side
from _freeboundary.engine.lcp cimport Tridiagonal
from _freeboundary.engine.mesh cimport Mesh, Span
from _freeboundary.engine.outline cimport Mark


cdef struct Weights:
    # Of the rates at the end of a step, at its beginning and one step earlier. They sum to 1.
    double new
    double last
    double older


cdef struct HalfCell:
    # Beside a mark, the slope into the span is `chord` times the first cell's, less `bulk` times the
    # equation's terms other than the derivatives in x.
    Py_ssize_t node
    double gap
    double diffusion
    double chord
    double bulk


@cython.final
cdef class Step:
    cdef readonly Tridiagonal lcp
    cdef Equation equation
    cdef Mesh mesh, old
    cdef double dt, inertia
    # Those of the rates and of the slopes, which differ if the steps are taken in the root of the time.
    cdef Weights weights, motion
    # Whether the nodes stand still over this step, and take the old solution by interpolation.
    cdef bint still

    cdef int solve(self) except -1 nogil
    cdef bint is_finite(self) noexcept nogil
    cdef double relative_change(self) noexcept nogil
    cdef void swap(self) noexcept nogil
    cdef void commit(self) noexcept nogil
    cdef HalfCell half_cell(self, Span* span, Side side) noexcept nogil
    cdef double remainder(self, Span* span, Py_ssize_t node) noexcept nogil
    cdef double inward_slope(self, Span* span, Side side) noexcept nogil
    cdef void _transfer(self, Span* span) noexcept nogil
    cdef bint _hold(self, Span* span, Side side) noexcept nogil
    cdef void _set_row(self, Py_ssize_t row, double left, double right, double source, double lower,
                       double upper) noexcept nogil
    cdef void _join(self, Span* below, Span* above, Mark* mark) noexcept nogil
    cdef void _close(self, Span* span, Side side) noexcept nogil
