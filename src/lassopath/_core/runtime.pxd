cimport cython

from lassopath._core.table cimport Index


cdef void* address(object array) except? NULL


@cython.final
cdef class Arena:
    cdef void** small  # a chain of blocks, each starting with the address of the one before
    cdef dict large

    cdef void* take(self, Index size) except NULL nogil
    cdef double* doubles(self, Index count) except NULL nogil
    cdef double* reserve(self, Index count) except NULL nogil
    cdef Index* indices(self, Index count) except NULL nogil
    cdef char* flags(self, Index count) except NULL nogil
    cdef int release(self, void* block) except -1 nogil


@cython.final
cdef class Stop:
    cdef public bint requested


@cython.final
cdef class Watch:
    cdef Stop stop
    cdef object report
    cdef bint needs_python
    cdef double budget, done

    cdef int check(self) except -1 nogil

    cdef inline int spend(self, double work) except -1 nogil:
        """Count multiply-adds, and look up from the work every few hundredths of a second."""
        self.budget -= work
        return self.check() if self.budget < 0 else 0
