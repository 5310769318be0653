from lassopath._core.table cimport In, Index


cdef class Model:
    cdef Index width  # outputs that each call handles
    cdef double cost  # of one visit to a slot, in multiply-adds
    cdef double visits

    cdef void prepare(self, const Index* slots, Index count) noexcept nogil
    cdef void gradient(self, Index slot, double* out) noexcept nogil
    cdef void move(self, Index slot, In change) noexcept nogil
    cdef int block_gradient(self, Index first, Index size, double* out) except -1 nogil
    cdef int block_move(self, Index first, Index size, In change) except -1 nogil
    cdef double curvature(self, Index slot) noexcept nogil
    cdef int block_curvature(self, Index first, Index size, double* out) except -1 nogil
