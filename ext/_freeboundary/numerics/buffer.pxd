cimport cython


@cython.final
cdef class Buffer:
    cdef char* data
    cdef size_t used, room

    cdef void* reserve(self, size_t size) except NULL nogil
    cdef void* extend(self, size_t size) except NULL nogil
    cdef void exchange(self, Buffer other) noexcept nogil
