"""The one test of whether our answer to a problem is R's.

It is stricter than `lassopath.r.compare`: where R scores folds wrongly, it recomputes the scores
and does not waive them.
"""

import enum
import traceback
from dataclasses import dataclass

import lassopath as lp
from lassopath.r import _bridge, _departures, _gaps
from lassopath.r._referee import Referee, is_far_off
from parity import oracles

TRIES = 20
OPTIMUM_TOLERANCE = 1e-6
TIGHT = {"thresh": 1e-20, "maxit": 10**7}
TIGHT_ROUNDS = {"epsnr": 1e-15, "mxitnr": 200}
ADMITTED = (_departures.ZERO_LIMIT, _departures.SHORT_PATH, _departures.NULL_DEVIANCE)


class Verdict(enum.Enum):
    SAME = "same digits"
    CUT_SHORT = "R's path cut short"
    TWINS = "twin columns"
    TIED = "tied minimum"
    UNSTABLE = "R differs from itself"
    LIMITS = "R misses the optimum"
    BREAKDOWN = "R breaks down"
    R_REFUSES = "R refuses"
    DIFFERENT = "DIFFERENT"
    ERROR = "ERROR"


@dataclass
class Judgement:
    verdict: Verdict
    detail: object = ""
    ours: object = None
    theirs: object = None

    @property
    def ok(self):
        return self.verdict not in (Verdict.DIFFERENT, Verdict.ERROR)

    def __str__(self):
        detail = self.detail
        if isinstance(detail, dict):
            detail = ", ".join(f"{name} {gap:.2g}" for name, gap in detail.items())
        return f"{self.verdict.value}: {detail}" if detail else self.verdict.value


def judge(problem, package=lp):
    """Solve the problem with `package` and with R, and say how the answers compare."""
    referee, theirs = Referee(package, oracles.reference, ADMITTED), None
    try:
        ours = problem.solve(package)
        try:
            theirs = oracles.reference(problem)
        except _bridge.RefusedByR as refusal:
            return Judgement(Verdict.R_REFUSES, str(refusal))
        if not (failed := referee.failures(problem, ours, theirs)):
            failed = _gaps.beyond(_gaps.gaps(ours, theirs, problem.x))
            verdict = Verdict.SAME if failed.keys() <= {"nulldev"} else Verdict.CUT_SHORT
        elif referee.tie_explains(problem, ours, theirs):
            verdict = Verdict.TIED
        elif referee.short_folds_explain(problem, ours, theirs):
            verdict = Verdict.CUT_SHORT
        elif _r_mishandles_limits(problem, package, ours, theirs, failed):
            verdict = Verdict.LIMITS
        elif referee.breakdown_explains(problem, ours, theirs):
            verdict = Verdict.BREAKDOWN
        elif referee.twins_explain(problem, ours, theirs):
            verdict = Verdict.TWINS
        elif referee.r_is_unstable(problem, ours, theirs, TRIES):
            verdict = Verdict.UNSTABLE
        else:
            verdict = Verdict.DIFFERENT
    except Exception:  # One failure must not end a run of thousands.
        return Judgement(Verdict.ERROR, traceback.format_exc(), None, theirs)
    return Judgement(verdict, failed, ours, theirs)


def _r_mishandles_limits(problem, package, ours, theirs, failed):
    """Whether this is the case that R solves inexactly, and our steps lead to the optimum."""
    departure = _departures.LIMITS
    if departure not in _departures.departures(problem, ours, theirs) or is_far_off(failed):
        return False
    lambdas = _gaps.path_of(ours).lambda_
    tight = problem.without_cv().with_options(lambda_=lambdas[1 :: len(lambdas) // 3 + 1])
    fit = tight.with_options(thresh=1e-16, maxit=10**7).solve(package)
    return failed.keys() <= departure.gaps and oracles.kkt_violation(problem, fit) < 1e-6


def tightened(problem):
    """The same call, at thresholds that bring both solvers to the optimum."""
    control = problem.options.get("control", {})
    if not isinstance(problem.family, str):
        control = control | TIGHT_ROUNDS
    return problem.with_options(**TIGHT, control=control)


def optimum_failures(problem):
    """The gaps beyond 1e-6 between the two answers at tight thresholds."""
    tight, referee = tightened(problem), Referee(lp, oracles.reference, ADMITTED)
    failed = referee.failures(tight, tight.solve(lp), oracles.reference(tight))
    failed.pop("npasses", None)
    return {name: gap for name, gap in failed.items() if not gap <= OPTIMUM_TOLERANCE}
