"""The path driver: chooses each lambda, screens, has it solved, and decides when to stop."""
cimport cython
from libc.math cimport INFINITY, fabs, pow, sqrt
from libc.string cimport memcpy

import numpy as np

from lassopath._core.basis cimport Basis
from lassopath._core.centring cimport centre_classes
from lassopath._core.loss cimport ALL, Loss
from lassopath._core.newton cimport Newton
from lassopath._core.penalty cimport Penalty
from lassopath._core.record cimport Record
from lassopath._core.rounds cimport (
    DIVERGED,
    OBJECTIVE,
    RAISED,
    SOLVED,
    TOO_MANY_COLUMNS,
    TOO_MANY_PASSES,
    UNFINISHED,
    Rounds,
    Status,
)
from lassopath._core.runtime cimport Arena, address
from lassopath._core.screen cimport Screen
from lassopath._core.strong cimport StrongSet
from lassopath._core.sweep cimport Sweep
from lassopath._core.table cimport In, Index

cdef enum End:
    COMPLETE, FDEV, DEVMAX, DFMAX, PMAX, MAXIT

cdef enum Gain:  # what a rise in the deviance ratio R is divided by
    BY_ONE, BY_RATIO, BY_REST

ENDS = ("nlambda", "fdev", "devmax", "dfmax", "pmax", "maxit")
GAINS = {"1": BY_ONE, "R": BY_RATIO, "1-R": BY_REST}

cdef Index NULL_PASSES = 1000  # for the intercepts alone, which maxit must not cut short
cdef double STRIDE = 0.6  # the precise solver reaches a distant lambda in such ratios
cdef double STALLED = 0.1  # of the null model's largest gradient; R's steps usually leave 0.001
cdef double SHORTFALL = 1e-3  # of the null deviance, which a relaxed refit may leave


@cython.final
cdef class Driver:
    """Call `start`, then `run`. Lambdas are on the scale of the working response."""

    cdef Arena arena
    cdef object schedule, control
    cdef Loss loss
    cdef Penalty penalty
    cdef StrongSet strong
    cdef Screen screen
    cdef Sweep sweep
    cdef Rounds rounds
    cdef Newton newton
    cdef readonly Record record
    cdef double* safe  # the coefficients of the last point
    cdef In given
    cdef Index length, first_stop, lag, dfmax
    cdef Gain gain
    cdef bint precise, refit, all_strong, is_checked
    cdef readonly double null_deviance
    cdef double ratio, fdev, devmax, tol, gradient_scale, exact_goal, reached
    cdef double deviance  # of the last point
    cdef public double top  # λ_max, or −1 until it is known
    cdef readonly Index unfinished
    cdef readonly bint separated, starts_null

    def __init__(self, Loss loss, Penalty penalty, Basis basis, schedule, control):
        self.arena, self.schedule, self.control = Arena(), schedule, control
        self.loss, self.penalty, self.strong = loss, penalty, StrongSet(penalty)
        loss.attach(self.strong)
        self.screen, self.sweep = Screen(loss, basis), Sweep(loss, basis, schedule.bounded)
        self.rounds = Rounds(self.screen, self.sweep, schedule, control)
        self.safe = self.arena.reserve((loss.p + 1) * loss.outputs)
        self.given, self.length = <In>address(schedule.lambdas), schedule.length
        self.record = Record(self.strong, self.length)
        self.precise = schedule.precise
        self.refit = schedule.refit
        self.all_strong, self.is_checked = schedule.all_strong, schedule.is_checked
        self.ratio, self.tol, self.dfmax = schedule.ratio, schedule.tol, schedule.dfmax
        self.first_stop, self.devmax = min(control.mnlam, self.length), control.devmax
        self.fdev, self.lag, self.gain = schedule.fdev, schedule.lag, GAINS[schedule.gain]
        self.top, self.gradient_scale = -1, -1

    @property
    def passes(self):
        return self.rounds.passes + (0 if self.newton is None or self.refit else self.newton.passes)

    def start(self, intercepts, bint refine):
        """Move to the model with these intercepts, or to the best ones."""
        memcpy(self.safe, address(intercepts), self.loss.outputs * sizeof(double))
        with nogil:
            self.resume(self.precise and not refine)
            if refine:
                if (
                    self.rounds.test == OBJECTIVE or self.precise
                    or not self.rounds.fit_intercepts()
                ):
                    self.resume(True)
                    self.need_newton()
                    self.newton.noise = 1e-13 * self.loss.deviance()
                    self.screen.hold_back, self.newton.maxit = True, NULL_PASSES
                    self.newton.solve(
                        0, 1e-13 * sqrt(fabs(self.loss.deviance()) * self.loss.total_weight)
                    )
                    self.screen.hold_back, self.newton.passes = False, 0
                    self.newton.maxit = self.rounds.maxit
                if self.loss.coupled:
                    centre_classes(self.strong, False, self.rounds.work)
                self.strong.save(self.safe)
                self.resume(self.precise)
            self.null_deviance = max(self.loss.deviance(), 0.)  # rounding can take it below
            self.exact_goal = 1e-13 * sqrt(self.null_deviance * self.loss.total_weight)
            if self.is_checked and not self.refit:
                self.gradient_scale = max(self.screen.largest(False), 1e7 * self.exact_goal)

    def start_cold(self, double anchor, double null_intercept, double null_deviance):
        """Start a family object from 0, as R does. Its first step is halved towards `anchor`."""
        self.safe[0] = 0
        self.resume(False)
        self.safe[0], self.rounds.before[0] = null_intercept, anchor
        self.rounds.is_cold, self.null_deviance = True, null_deviance
        self.exact_goal = 1e-13 * sqrt(null_deviance * self.loss.total_weight)

    def find_top(self):
        """Fix λ_max from the present gradients."""
        with nogil:
            self.top = self.screen.largest(True) / max(self.penalty.alpha, 1e-3)

    def run(self):
        """Follow the path, and return the reason for its end."""
        cdef End end
        self.rounds.tolerance = self.control.thresh * (
            self.schedule.tolerance * self.null_deviance if self.schedule.tolerance else 1
        )
        if (
            self.precise or self.is_checked
            or (self.given != NULL and self.given[self.length - 1] == 0)
        ):
            self.need_newton()
        with nogil:
            end = self.follow_path()
        return ENDS[end]

    def violations(self, lambdas, positions, values, intercepts):
        """The KKT violation of given models, as a share of the largest gradient at present.

        `values` holds b by model, position and output, for the listed positions.
        """
        cdef const Index* position = <const Index*>address(positions)
        cdef In b = <In>address(values), b0 = <In>address(intercepts), lam = <In>address(lambdas)
        cdef Index i, c, block, count = len(positions), outputs = self.loss.outputs
        cdef Index widest = self.penalty.widest
        cdef double* dense = self.arena.doubles(self.loss.p * outputs)
        cdef double* covariance = self.arena.doubles(widest * widest)
        result = np.empty(len(lambdas))
        cdef double* out = <double*>address(result)
        self.need_newton()
        scale = self.screen.largest(False)
        for i in range(len(lambdas)):
            with nogil:
                for c in range(count):
                    memcpy(
                        dense + position[c] * outputs, b + (i * count + c) * outputs,
                        outputs * sizeof(double),
                    )
                memcpy(self.safe, b0 + i * outputs, outputs * sizeof(double))
                self.screen.admit_nonzero(dense)
                for c in range(self.strong.members.count):
                    block = self.strong.members.items[c]
                    if not self.strong.is_active[block]:
                        self.strong.activate(block)
                    self.sweep.basis.contract(
                        block, self.safe + self.strong.slot[block] * outputs,
                        dense + self.penalty.first(block), self.penalty.entries(block), self.loss,
                        covariance,
                    )
                self.resume(True)
                self.screen.admit(lam[i] * self.penalty.alpha)
                out[i] = self.newton.violation(lam[i])
        return result / (scale or 1)

    cdef int need_newton(self) except -1 with gil:
        if self.newton is None:
            self.newton = Newton(self.screen, self.sweep, self.rounds.intercept, self.rounds.maxit)
        self.newton.noise = 1e-14 * self.null_deviance
        return 0

    cdef int resume(self, bint exact) except -1 nogil:
        """Go back to the last point."""
        memcpy(self.strong.coef, self.safe, self.strong.size * self.loss.outputs * sizeof(double))
        self.loss.make_exact(exact)
        self.loss.restart()
        self.loss.follow(self.coefficients())
        return self.loss.refresh(ALL)

    cdef In coefficients(self) noexcept nogil:
        if self.newton is None:
            return self.strong.coef
        return self.newton.face.in_columns(self.strong.coef)

    cdef double lambda_at(self, Index k) noexcept nogil:
        if self.given != NULL:
            return self.given[k]
        if k == 0:
            return self.rounds.big
        return self.top * pow(self.ratio, <double>k / (self.length - 1))

    cdef double strong_level(self, double lam, double previous) noexcept nogil:
        """The strong rule, tempered for long strides and large groups, where it admits most."""
        cdef double level = 2 * lam - previous
        if self.precise:
            level = min(lam, max(level, 0.85 * previous) if self.penalty.widest < 8 else lam)
        return self.penalty.alpha * level

    cdef Status solve_exactly(self, double lam) except RAISED nogil:
        cdef double alpha = self.penalty.alpha, goal = 0.9 * self.tol * self.gradient_scale
        cdef double nearer
        cdef Status status
        while (
            0 < lam < STRIDE * STRIDE * self.reached and alpha >= 1e-3
            and self.reached * alpha > goal
        ):
            nearer = STRIDE * self.reached
            self.screen.admit(alpha * nearer)
            self.screen.next_level, self.reached = INFINITY, nearer
            if self.newton.solve(nearer, max(goal, 0.05 * alpha * nearer)) == TOO_MANY_PASSES:
                return TOO_MANY_PASSES
        self.screen.admit(self.strong_level(lam, self.reached))
        self.reached = min(lam, self.reached)
        status = self.newton.solve(lam, goal if lam > 0 else self.exact_goal)
        self.deviance = self.loss.deviance()
        if self.newton.is_separated:
            self.separated = True
            return SOLVED if status == UNFINISHED else status
        return status

    cdef Status rescue(self, double lam) except RAISED nogil:
        """Solve a point by Newton's method, from the last one, and go back to R's steps."""
        self.need_newton()
        self.resume(True)
        if self.gradient_scale < 0:
            self.gradient_scale = 1e13 * self.exact_goal
        self.reached, self.newton.last_lambda = lam, 0
        cdef Status status = self.solve_exactly(lam)
        self.strong.save(self.safe)
        self.resume(False)
        return status

    cdef Status solve_refit(self) except RAISED nogil:
        """R's steps at λ = 0, unless they end well short of the optimum."""
        cdef Status status = self.rounds.solve(0)
        if status == DIVERGED or status == TOO_MANY_PASSES:
            return self.rescue(0)
        cdef double deviance = self.loss.deviance()
        if deviance <= SHORTFALL * self.null_deviance:
            return SOLVED
        self.strong.save(self.safe)
        self.resume(True)
        self.newton.solve(0, 1e7 * self.exact_goal)
        if deviance - self.loss.deviance() > SHORTFALL * self.null_deviance:
            return self.solve_exactly(0)
        self.resume(False)
        return SOLVED

    cdef int has_stalled(self, double lam) except -1 nogil:
        """Whether steps that were too short have passed for convergence, far from the optimum."""
        if not self.is_checked or self.refit:
            return False
        return (
            self.newton.violation(lam) > max(STALLED, sqrt(self.rounds.thresh) / STALLED)
            * self.gradient_scale
        )

    cdef Status solve(self, double lam, double previous) except RAISED nogil:
        """R's steps have no line search and a loose test, so their worst results are replaced."""
        cdef Status status
        if self.precise:
            return self.solve_exactly(lam)
        if lam == 0 and not self.refit:
            return self.rescue(0)
        if self.rounds.test != OBJECTIVE:
            self.screen.admit(self.strong_level(lam, previous))
        cdef double last = self.deviance
        cdef double penalty = 0 if self.loss.quadratic else self.strong.penalty_value()
        cdef bint has_risen
        status = self.solve_refit() if self.refit else self.rounds.solve(lam)
        self.deviance = self.loss.deviance() if status <= UNFINISHED else 0
        if status <= UNFINISHED and not self.loss.quadratic:  # a penalty that outgrew the gain
            last += min(2 * lam * (penalty - self.strong.penalty_value()), 0.)
        has_risen = not self.deviance <= last + 10 * SHORTFALL * self.null_deviance
        if status == DIVERGED or has_risen or (status == SOLVED and self.has_stalled(lam)):
            self.rounds.was_halved = False
            return self.rescue(lam)
        return status

    cdef int fit_unpenalised(self) except -1 nogil:
        """The precise solver's first step, which gives λ_max and the scale of `tol`."""
        self.gradient_scale = self.screen.largest(False)
        self.screen.admit_all(True)
        self.screen.hold_back = True
        self.newton.solve(self.rounds.big, 1e-3 * self.tol * self.gradient_scale)
        self.screen.hold_back, self.newton.last_lambda = False, 0
        if self.top < 0:
            self.top = self.screen.largest(True) / max(self.penalty.alpha, 1e-3)
        self.reached, self.deviance = self.top, self.loss.deviance()
        return 0

    cdef End stop_rule(self) noexcept nogil:
        cdef Index last = self.record.count - 1
        cdef double ratio = self.record.points[last].dev_ratio
        if self.record.df > self.dfmax:
            return DFMAX
        if ratio > self.devmax:
            return DEVMAX
        if last < self.lag or fabs(ratio) < 1e-13:  # limits can keep the first models empty
            return COMPLETE
        cdef double rise = ratio - self.record.points[last - self.lag].dev_ratio
        rise /= 1 if self.gain == BY_ONE else ratio if self.gain == BY_RATIO else 1 - ratio
        return FDEV if rise < self.fdev else COMPLETE

    cdef End follow_path(self) except? MAXIT nogil:
        cdef double lam, previous = 0, alpha = self.penalty.alpha
        cdef bint automatic = self.given == NULL
        cdef Index k
        cdef Status status
        cdef End end
        self.deviance = self.null_deviance
        if self.precise:
            self.fit_unpenalised()
        elif self.all_strong:
            self.screen.admit_all(False)
        for k in range(self.length):
            lam = self.top if automatic and k == 0 and self.precise else self.lambda_at(k)
            self.screen.next_level = INFINITY
            if k + 1 < self.length and lam < self.rounds.big:
                self.screen.next_level = self.strong_level(self.lambda_at(k + 1), lam)
            if automatic and lam == 0 and k == 0:  # no penalised column has a gradient
                status = SOLVED
            else:
                status = self.solve(lam, previous)
            if status == TOO_MANY_PASSES or status == TOO_MANY_COLUMNS:
                return MAXIT if status == TOO_MANY_PASSES else PMAX
            self.unfinished += status == UNFINISHED
            self.strong.save(self.safe)
            if automatic and k == 0:
                if self.top < 0:
                    self.top = self.screen.largest(True) / max(alpha, 1e-3)
                lam = self.top
            self.record.add(
                lam, 1 - self.deviance / self.null_deviance if self.null_deviance > 0 else 0,
                <In>self.rounds.unhalved if self.rounds.was_halved else self.coefficients(),
            )
            if self.record.used_count > self.rounds.pmax:
                self.record.count -= 1
                return PMAX
            if k == 0:
                self.starts_null = automatic or self.strong.penalty_value() == 0
            previous, self.loss.watch.done = lam, (k + 1.) / self.length
            if automatic and self.top == 0:
                return FDEV
            if automatic and self.first_stop <= k + 1 < self.length:
                end = self.stop_rule()
                if end != COMPLETE:
                    return end
        return COMPLETE
