cimport cython

from lassopath._core.design cimport Design
from lassopath._core.loss cimport Doubt
from lassopath._core.runtime cimport Arena
from lassopath._core.strong cimport List
from lassopath._core.table cimport In, Index

cdef enum:
    ANCHORS = 4


@cython.final
cdef class Bounds:
    cdef Arena arena
    cdef Design design
    cdef bint separable
    cdef Index length, made
    cdef double rent
    cdef double* anchor[ANCHORS]
    cdef double* estimates[ANCHORS]
    cdef double products[ANCHORS * ANCHORS]
    cdef double* fitted
    cdef double* leftover

    cdef int predict(self, double* out, In residual, Doubt* doubt) except -1 nogil
    cdef int estimate(
        self, double* out, In residual, List wanted, List rest, Doubt* doubt
    ) except -1 nogil
    cdef void measure(self, In residual, In estimated, Doubt* doubt) noexcept nogil
