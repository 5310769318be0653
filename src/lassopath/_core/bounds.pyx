"""Gradients with a certified error, so that screening seldom reads x.

Residuals change smoothly along a path. The gradients of a few earlier ones, the *anchors*, are
kept, and the combination of anchors nearest to a new residual predicts its gradients.
"""
cimport cython
from libc.math cimport hypot
from libc.string cimport memcpy, memset

from lassopath._core.design cimport Slack
from lassopath._core.kernels cimport kernel
from lassopath._core.lapack cimport cholesky, solve_cholesky


@cython.final
cdef class Bounds:
    def __init__(self, Design design, bint separable):
        self.arena, self.design, self.separable = Arena(), design, separable
        self.length = design.outputs * design.n

    cdef int predict(self, double* out, In residual, Doubt* doubt) except -1 nogil:
        """Fill `out` at every position outside the strong set."""
        cdef double[ANCHORS * ANCHORS] system
        cdef double[ANCHORS] shares
        cdef Index a, entries = self.design.p * self.design.outputs
        memset(shares, 0, sizeof(shares))
        kernel.dot4(shares, <In*>self.anchor, residual, self.length)
        memcpy(system, self.products, sizeof(system))
        for a in range(ANCHORS):
            system[a * (ANCHORS + 1)] += 1e-10 * system[a * (ANCHORS + 1)] + 1e-300
        if cholesky(system, ANCHORS):
            solve_cholesky(system, ANCHORS, shares)
        else:
            memset(shares, 0, sizeof(shares))
        memset(self.fitted, 0, self.length * sizeof(double))
        kernel.axpy4(self.fitted, shares, <In*>self.anchor, self.length)
        memset(out, 0, entries * sizeof(double))
        kernel.axpy4(out, shares, <In*>self.estimates, entries)
        self.measure(residual, self.fitted, doubt)
        return self.design.watch.spend(8 * entries)

    cdef int estimate(
        self, double* out, In residual, List wanted, List rest, Doubt* doubt
    ) except -1 nogil:
        """Estimate the `wanted` gradients, or all the `rest` once enough have been asked for."""
        cdef Index a, c, k, entry, newest = self.made % ANCHORS
        if self.fitted == NULL:
            self.fitted = self.arena.doubles(self.length)
            self.leftover = self.arena.doubles(self.length)
            for a in range(ANCHORS):
                self.anchor[a] = self.arena.doubles(self.length)
                self.estimates[a] = self.arena.doubles(self.design.p * self.design.outputs)
        self.rent += wanted.count * self.design.lookup_cost
        cdef bint buys = self.rent >= 0.5 * rest.count
        cdef double* v = self.anchor[newest] if buys else self.fitted
        memcpy(v, residual, self.length * sizeof(double))
        if buys:
            self.rent, self.made = 0, self.made + 1
            self.design.estimate(self.estimates[newest], rest.items, rest.count, v)
            for c in range(wanted.count):
                entry = wanted.items[c] * self.design.outputs
                for k in range(entry, entry + self.design.outputs):
                    out[k] = self.estimates[newest][k]
            for a in range(ANCHORS):
                self.products[a * ANCHORS + newest] = self.products[newest * ANCHORS + a] = (
                    kernel.dot(self.anchor[a], v, self.length)
                )
        else:
            self.design.estimate(out, wanted.items, wanted.count, v)
        if self.design.is_sketched:
            self.measure(residual, v, doubt)
        return 0

    cdef void measure(self, In residual, In estimated, Doubt* doubt) noexcept nogil:
        cdef Index k, n = self.design.n
        cdef Slack slack
        memcpy(self.leftover, residual, self.length * sizeof(double))
        kernel.axpy(self.leftover, -1, NULL, estimated, self.length)
        doubt[0] = Doubt(self.design.gain, self.design.blur, 0, 0, self.design.is_euclidean)
        for k in range(self.design.outputs):
            slack = self.design.slack(self.leftover + k * n, estimated + k * n)
            if self.separable:
                doubt.leftover = max(doubt.leftover, slack.leftover)
                doubt.estimated = max(doubt.estimated, slack.estimated)
            else:
                doubt.leftover = hypot(doubt.leftover, slack.leftover)
                doubt.estimated = hypot(doubt.estimated, slack.estimated)
