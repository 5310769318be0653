cimport cython

from lassopath._core.loss cimport Loss
from lassopath._core.runtime cimport Arena
from lassopath._core.screen cimport Screen
from lassopath._core.strong cimport List, StrongSet
from lassopath._core.sweep cimport Sweep
from lassopath._core.table cimport Index

cdef enum Status:
    RAISED = -1
    SOLVED, UNFINISHED, DIVERGED, TOO_MANY_PASSES, TOO_MANY_COLUMNS

cdef enum Test:
    NO_TEST, STEP_SIZES, SECANT, OBJECTIVE


@cython.final
cdef class Rounds:
    cdef Arena arena
    cdef Loss loss
    cdef StrongSet strong
    cdef Screen screen
    cdef Sweep sweep
    cdef Test test
    cdef bint intercept, by_class, grouped, opening_loop
    cdef bint has_looped, is_cold, was_halved
    cdef Index passes, maxit, pmax, most_rounds
    cdef double thresh, tolerance, epsnr, big, last_lambda
    cdef double* before
    cdef double* unhalved
    cdef double* work

    cdef int fit_intercepts(self) except -1 nogil
    cdef Status solve(self, double lam) except RAISED nogil
    cdef Status solve_glm(self, double lam) except RAISED nogil
    cdef Status descend(self, bint opening) except RAISED nogil
    cdef Status count_sweep(self, List blocks, bint* converged) except RAISED nogil
    cdef Status halve(self, double lam, double previous, double* objective) except RAISED nogil
    cdef int is_stationary(self, double lam) except -1 nogil
