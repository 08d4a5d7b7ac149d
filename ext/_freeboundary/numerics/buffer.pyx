"""Memory that grows without the GIL, for records whose number is not known in advance."""

cimport cython
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy


@cython.final
cdef class Buffer:
    """Growing moves the data, so pointers into it do not outlast the next `reserve` or `extend`."""

    def __init__(self, bytes contents=b""):
        if contents:
            memcpy(self.extend(len(contents)), <const char*> contents, len(contents))

    def __reduce__(self):
        return Buffer, (self.data[:self.used] if self.used else b"",)

    def __dealloc__(self):
        free(self.data)

    cdef void* reserve(self, size_t size) except NULL nogil:
        """Room for `size` more bytes, which do not yet count as used."""
        cdef size_t room = self.used + self.room + size + 1
        cdef void* grown
        if self.used + size >= self.room:
            grown = realloc(self.data, room)
            if grown == NULL:
                with gil:
                    raise MemoryError
            self.data, self.room = <char*> grown, room
        return self.data + self.used

    cdef void* extend(self, size_t size) except NULL nogil:
        cdef void* end = self.reserve(size)
        self.used += size
        return end

    cdef void exchange(self, Buffer other) noexcept nogil:
        self.data, other.data, self.used, other.used = other.data, self.data, other.used, self.used
        self.room, other.room = other.room, self.room
