"""Weighted moments of a dense x, each in one pass and without a copy.

Sums are taken about a shift near the mean, so a huge mean costs no digits. The shift of a constant
column is its value, so its sum of squares is exactly 0.
"""
from libc.math cimport sqrt
from scipy.linalg.cython_blas cimport dsyrk

import numpy as np

from lassopath._core.kernels cimport kernel
from lassopath._core.matrix cimport Matrix, Rows
from lassopath._core.prefetch cimport prefetch
from lassopath._core.runtime cimport Arena, Watch, address
from lassopath._core.table cimport In, Index

cdef enum:
    SAMPLE = 8
    AHEAD = 4  # scattered rows are requested this many before their turn


cdef object shift_near_mean(Matrix x, Rows rows, In weights):
    """The heaviest row, moved to the weighted mean of itself and a few evenly spaced rows."""
    shift, row, mean = np.empty(x.p), np.empty(x.p), np.zeros(x.p)
    cdef double* shifts = <double*>address(shift)
    cdef double* values = <double*>address(row)
    cdef double* means = <double*>address(mean)
    cdef Index i, k, heaviest = 0
    cdef double total
    with nogil:
        for i in range(rows.count):
            if weights[i] > weights[heaviest]:
                heaviest = i
        total = weights[heaviest]
        x.read_row(
            shifts, heaviest if rows.index == NULL else rows.index[heaviest], 0, x.p, NULL, 1
        )
        for k in range(SAMPLE if rows.count > 100 * SAMPLE else 0):
            i = (2 * k + 1) * rows.count // (2 * SAMPLE)
            x.read_row(values, i if rows.index == NULL else rows.index[i], 0, x.p, shifts, 1)
            kernel.axpy(means, weights[i], NULL, values, x.p)
            total += weights[i]
        kernel.axpy(shifts, 1 / total, NULL, means, x.p)
    return shift


def column_moments(Matrix x, index, weights, Watch watch):
    """The means and variances of x[index], for weights that sum to 1."""
    cdef Rows rows = Rows(<const Index*>address(index), len(weights))
    cdef In w = <In>address(weights)
    mean, variance = shift_near_mean(x, rows, w), np.empty(x.p)
    offset = np.empty(x.p)
    cdef double* means = <double*>address(mean)
    cdef double* offsets = <double*>address(offset)
    cdef double* variances = <double*>address(variance)
    cdef Index j
    with nogil:
        x.sums(offsets, variances, rows, w, means, watch)
        for j in range(x.p):
            means[j] += offsets[j]
            variances[j] -= offsets[j] * offsets[j]
    return mean, variance


def cross_products(Matrix x, Matrix y, index, weights, bint one_thread, Watch watch):
    """The moments of [x y][index]: a shift, the mean less that shift, and Σ w·u·uᵀ about the mean.

    `weights` has one positive entry per row of the index.
    """
    cdef Rows rows = Rows(<const Index*>address(index), len(weights))
    cdef In w = <In>address(weights)
    cdef Index p = x.p + y.p
    shift = np.concatenate([shift_near_mean(x, rows, w), shift_near_mean(y, rows, w)])
    offset, cross = np.zeros(p), np.zeros((p, p))
    cdef In shifts = <In>address(shift)
    cdef double* offsets = <double*>address(offset)
    cdef double* products = <double*>address(cross)
    # BLAS has threads, but on some processors leaves AVX-512 unused, which halves its speed.
    cdef bint own = one_thread and kernel.gram_update != NULL and p >= 32
    cdef bint by_rows = own or x.by_rows
    cdef Index height = min(rows.count, 128 if own else max(256, 32768 // p)), first = 0, i, j
    cdef int order = <int>p, length, leading = <int>((p if by_rows else height) + 7) & ~7
    if leading % 64 == 0:  # or the rows would share a few sets of the cache
        leading += 8
    cdef Arena arena = Arena()
    cdef double* tile = arena.doubles(leading * (height if by_rows else p))
    cdef double* roots = arena.doubles(height)
    cdef double* line
    cdef const char* ahead
    cdef Index k
    cdef double one = 1, total = 0
    cdef char lower = b"L", layout = b"N" if by_rows else b"T"
    with nogil:
        while first < rows.count:
            length = <int>min(height, rows.count - first)
            for i in range(length):
                roots[i] = sqrt(w[first + i])
                total += w[first + i]
            if by_rows:
                for i in range(length):
                    j = first + i if rows.index == NULL else rows.index[first + i]
                    if rows.index != NULL and first + i + AHEAD < rows.count:
                        ahead = x.data + rows.index[first + i + AHEAD] * x.row_stride * x.item
                        for k in range(min(x.p * x.item // 64 + 1, 16)):
                            prefetch(ahead + 64 * k)
                    line = tile + i * leading
                    x.read_row(line, j, 0, x.p, shifts, roots[i])
                    y.read_row(line + x.p, j, 0, y.p, shifts + x.p, roots[i])
                    kernel.axpy(offsets, roots[i], NULL, line, p)
            else:
                for j in range(p):
                    line = tile + j * leading
                    if j < x.p:
                        x.read_column(line, j, rows, first, length, shifts[j], 1, roots)
                    else:
                        y.read_column(line, j - x.p, rows, first, length, shifts[j], 1, roots)
                    offsets[j] += kernel.dot(roots, line, length)
            if own:
                kernel.gram_update(products, p, tile, leading, length)
            else:
                dsyrk(
                    &lower, &layout, &order, &length, &one, tile, &leading, &one, products, &order
                )
            watch.spend(length * (p * p / 8. + 4 * p))
            first += length
        for i in range(p):
            offsets[i] /= total
        centre_and_mirror(products, offsets, total, p)
    return shift, offset, cross


cdef void centre_and_mirror(double* products, In mean, double total, Index p) noexcept nogil:
    cdef Index band, i, j
    for i in range(p):
        kernel.axpy(products + i * p + i, -total * mean[i], NULL, mean + i, p - i)
    for band in range((p + 15) // 16):
        for j in range(16 * band, p):
            for i in range(16 * band, min(16 * band + 16, j)):
                products[j * p + i] = products[i * p + j]
