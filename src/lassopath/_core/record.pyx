"""The points of a path as they are found, and their conversion to the scale of x and y."""
cimport cython

import numpy as np

from lassopath._input.memory import require_path_memory

from lassopath._core.runtime cimport address


@cython.final
cdef class Record:
    def __init__(self, StrongSet strong, Index length):
        self.arena, self.strong = Arena(), strong
        self.points = <Point*>self.arena.take(length * sizeof(Point))
        self.used = self.arena.flags(strong.penalty.p)

    cdef int add(self, double lam, double dev_ratio, In b) except -1 nogil:
        cdef Index c, k, slot, outputs = self.strong.outputs, count = self.strong.moved.count
        cdef bint nonzero
        if count * outputs > self.room:
            self.room = max(8 * count * outputs, 512)
            self.space = self.arena.doubles(self.room)
        self.points[self.count] = Point(lam, dev_ratio, count, self.space)
        self.count, self.df, self.room = self.count + 1, 0, self.room - count * outputs
        for c in range(count):
            slot, nonzero = self.strong.moved.items[c], False
            for k in range(outputs):
                self.space[k] = b[slot * outputs + k]
                nonzero = nonzero or self.space[k] != 0
            self.space += outputs
            if nonzero and slot > 0:
                self.df += 1
                self.used_count += not self.used[self.strong.position[slot]]
                self.used[self.strong.position[slot]] = True
        return 0

    def unscale(self, scaling, y_center, y_scale):
        """Return the lambdas, support, values, intercepts and deviance ratios of a `Path`."""
        cdef const Index* columns = <const Index*>address(scaling.columns)
        cdef In center = <In>address(scaling.center), multiplier = <In>address(scaling.multiplier)
        cdef In shift = <In>address(y_center), unit = <In>address(y_scale)
        cdef Index c, i, k, position, size = 0, outputs = self.strong.outputs
        cdef Index* place = self.arena.indices(self.strong.penalty.p)
        support = np.empty(self.used_count, np.intp)
        cdef Index* chosen = <Index*>address(support)
        cdef bint ascending = True
        for position in range(self.strong.penalty.p):
            if self.used[position]:
                place[position], chosen[size] = size, columns[position]
                ascending = ascending and (size == 0 or chosen[size - 1] < chosen[size])
                size += 1
        require_path_memory(self.count, outputs, size)
        values, intercepts = np.zeros((self.count, outputs, size)), np.empty((self.count, outputs))
        lambdas, ratios = np.empty(self.count), np.empty(self.count)
        cdef double* beta = <double*>address(values)
        cdef double* constant = <double*>address(intercepts)
        cdef double* lam = <double*>address(lambdas)
        cdef double* ratio = <double*>address(ratios)
        cdef double value, total
        cdef Point point
        with nogil:
            for i in range(self.count):
                point = self.points[i]
                lam[i], ratio[i] = point.lam, point.dev_ratio
                for k in range(outputs):
                    total = shift[k] + unit[k] * point.coef[k]
                    for c in range(1, point.count):
                        position = self.strong.position[self.strong.moved.items[c]]
                        value = point.coef[c * outputs + k]
                        if value != 0 and self.used[position]:
                            beta[place[position]] = value = value * multiplier[position] * unit[k]
                            total -= value * center[position]
                    constant[i * outputs + k] = total
                    beta += size
        if not ascending:
            order = support.argsort()
            support, values = support[order], values.take(order, axis=2)
        return lambdas, support, values, intercepts, ratios
