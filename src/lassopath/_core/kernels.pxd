from lassopath._core.table cimport Kernels

cdef Kernels kernel
