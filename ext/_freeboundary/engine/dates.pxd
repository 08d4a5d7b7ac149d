from _freeboundary.engine.equation cimport Equation
from _freeboundary.engine.mesh cimport Mesh


cdef int cross(Equation later, Mesh old, Equation equation, Mesh mesh, double typical,
               double accuracy) except -1 nogil
