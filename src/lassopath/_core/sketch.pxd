cimport cython
from libc.stdint cimport int8_t

from lassopath._core.matrix cimport Matrix
from lassopath._core.runtime cimport Arena
from lassopath._core.table cimport Index


@cython.final
cdef class Sketch:
    cdef Arena arena
    cdef Matrix x
    cdef Index stride
    cdef int8_t* codes
    cdef double* mean
    cdef double* step
    cdef double* error
