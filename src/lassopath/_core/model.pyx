"""All that a sweep sees of the data: a quadratic model on the slots of the strong set."""


cdef class Model:
    """Weighted least squares with weights q and weighted residuals ρ. Slot 0 is the intercept."""

    cdef void gradient(self, Index slot, double* out) noexcept nogil:
        """z·ρ for each output."""

    cdef void move(self, Index slot, In change) noexcept nogil:
        """ρ −= change·q·z for each output."""

    cdef double curvature(self, Index slot) noexcept nogil:
        """Σ q·z²."""

    cdef int block_curvature(self, Index first, Index size, double* out) except -1 nogil:
        """ZᵀQZ for a run of slots."""
