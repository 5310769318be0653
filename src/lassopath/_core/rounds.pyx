"""R's steps at one lambda: rounds of reweighting, each solved by sweeps, then a KKT check."""
cimport cython
from libc.math cimport fabs, isfinite

from lassopath._core.centring cimport centre_classes
from lassopath._core.loss cimport ALL

TESTS = {"none": NO_TEST, "steps": STEP_SIZES, "secant": SECANT, "objective": OBJECTIVE}


@cython.final
cdef class Rounds:
    def __init__(self, Screen screen, Sweep sweep, schedule, control):
        """`schedule` is a `Schedule`. The caller sets `tolerance`, the size of a converged step."""
        self.arena, self.screen, self.sweep = Arena(), screen, sweep
        self.loss, self.strong = sweep.loss, sweep.strong
        self.test, self.intercept = TESTS[schedule.test], schedule.intercept
        self.by_class = self.loss.coupled and self.strong.penalty.separable
        self.grouped = self.loss.coupled and not self.by_class
        self.opening_loop = self.test == NO_TEST or self.test == OBJECTIVE
        self.maxit, self.pmax, self.most_rounds = schedule.maxit, schedule.pmax, control.mxitnr
        self.thresh, self.epsnr, self.big = control.thresh, control.epsnr, control.big
        self.before = self.arena.reserve((self.loss.p + 1) * self.loss.outputs)
        self.unhalved = self.arena.reserve((self.loss.p + 1) * self.loss.outputs)
        self.work = self.arena.doubles(self.loss.outputs)

    cdef int fit_intercepts(self) except -1 nogil:
        """Newton steps for each output in turn, until all are below 1e-7. False if never."""
        cdef Index k, output, _
        cdef double largest, change
        for _ in range(1000):
            largest = 0
            for k in range(self.loss.outputs):
                output = k if self.loss.coupled else ALL
                self.loss.open(output)
                self.loss.model.gradient(0, &change)
                change = min(max(change / self.loss.total_weight, -3.), 3.)
                largest = max(largest, fabs(change)) if isfinite(change) else 1
                self.loss.model.move(0, &change)
                self.strong.coef[k] = self.strong.coef[k] + change
                self.loss.follow(self.strong.coef)
                self.loss.refresh(output)
            if largest < 1e-7:
                return True
        return False

    cdef Status count_sweep(self, List blocks, bint* converged) except RAISED nogil:
        cdef double largest = self.sweep.run(blocks)
        if self.intercept and not self.grouped:
            largest = max(largest, self.sweep.intercept_step())
        self.passes += self.loss.outputs if self.grouped else 1
        converged[0] = largest < self.tolerance or largest == 0
        if self.strong.moved.count - 1 > self.pmax:
            return TOO_MANY_COLUMNS
        if converged[0]:
            return SOLVED
        if not isfinite(largest):
            return DIVERGED
        self.loss.reconsider(self.strong.coef)
        return TOO_MANY_PASSES if self.passes > self.maxit else SOLVED

    cdef Status descend(self, bint opening) except RAISED nogil:
        """Alternate full sweeps with loops of active sweeps, until a full sweep has converged."""
        cdef bint converged, full = not (opening and self.has_looped)
        cdef Status status
        while True:
            status = self.count_sweep(
                self.strong.members if full else self.strong.active, &converged
            )
            if status != SOLVED or (full and converged):
                return status
            full = converged
            self.has_looped = True

    cdef int is_stationary(self, double lam) except -1 nogil:
        """R's further test for a Cox fit with no penalty to speak of."""
        cdef Index c, block
        cdef double slope
        self.loss.gradient(self.unhalved, self.strong.moved)
        for c in range(self.strong.active.count):
            block = self.strong.active.items[c]
            if self.strong.penalty.violation(
                block, self.strong.theta(block), self.unhalved + self.strong.slot[block], lam,
                &slope,
            ) > self.tolerance:
                return False
        return True

    cdef Status solve(self, double lam) except RAISED nogil:
        if self.test == OBJECTIVE:
            return self.solve_glm(lam)
        cdef bint settled, opening = self.opening_loop
        cdef double largest, change, alpha = self.strong.penalty.alpha
        cdef Index k, j, output
        cdef Status status
        while True:
            settled = True
            if self.test == STEP_SIZES:
                self.strong.save(self.before)
            for k in range(self.loss.outputs if self.by_class else 1):
                output = k if self.by_class else ALL
                self.sweep.open(lam, output)
                if self.grouped and self.intercept:
                    self.sweep.intercept_step()
                status = self.descend(opening)
                if status != SOLVED:
                    return status
                largest = self.sweep.largest_change(self.before) if self.test == STEP_SIZES else 0
                self.loss.follow(self.strong.coef)
                self.loss.refresh(output)
                if not isfinite(self.loss.total_weight + largest):
                    return DIVERGED
                for j in range(k, k + self.loss.model.width):
                    change = self.strong.coef[j] - self.before[j] if self.test == STEP_SIZES else 0
                    largest = max(largest, self.loss.total_weight * change * change)
                settled = settled and largest <= self.tolerance
            if self.loss.coupled:
                centre_classes(self.strong, self.by_class, self.work)
                self.loss.relabel(self.strong.coef)
            if self.test == SECANT:
                settled = fabs(self.loss.secant()) <= self.thresh
                if settled and lam * max(alpha, 1 - alpha) < 1e-10:
                    settled = self.is_stationary(lam)
            if settled and self.screen.admit(lam * alpha) == 0:
                return SOLVED
            if self.passes > self.maxit:
                return TOO_MANY_PASSES
            opening = False

    cdef Status solve_glm(self, double lam) except RAISED nogil:
        """For family objects each round is a whole least-squares fit, with its own screening."""
        cdef double alpha = self.strong.penalty.alpha, previous
        cdef double objective = self.loss.deviance() / 2 + lam * self.strong.penalty_value()
        cdef bint opening
        cdef Status status
        cdef Index _
        for _ in range(self.most_rounds):
            if not self.is_cold:
                self.strong.save(self.before)
            self.screen.next_level = lam * alpha
            self.screen.admit(alpha * (2 * lam - self.last_lambda))
            self.is_cold, self.last_lambda, opening = False, lam, True
            while opening or self.screen.admit(lam * alpha) > 0:
                self.sweep.open(lam, ALL)
                status, opening = self.descend(opening), False
                if status != SOLVED:
                    return status
                self.loss.follow(self.strong.coef)
            previous = objective
            if self.halve(lam, previous, &objective) == DIVERGED:
                return DIVERGED
            if fabs(objective - previous) < self.epsnr * (0.1 + fabs(objective)):
                return SOLVED
        return UNFINISHED

    cdef Status halve(self, double lam, double previous, double* objective) except RAISED nogil:
        """Halve the round's step until it is valid and no worse. R reports the whole step."""
        cdef Index i, halvings
        self.was_halved = False
        for halvings in range(2 * self.most_rounds):
            self.loss.refresh(ALL)
            objective[0] = self.loss.deviance() / 2 + lam * self.strong.penalty_value()
            if objective[0] <= previous + 1e-7:
                return SOLVED
            if halvings == 0 and objective[0] <= min(self.big, 1.01 * previous):  # not a wild one
                self.was_halved = True
                self.strong.save(self.unhalved)
            for i in range(self.strong.size):
                self.strong.coef[i] = (self.strong.coef[i] + self.before[i]) / 2
            self.loss.follow(self.strong.coef)
        return DIVERGED
