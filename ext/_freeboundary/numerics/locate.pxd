cdef double locate(f, t, double low, double high) except? -1
