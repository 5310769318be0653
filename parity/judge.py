"""The one test of whether our answer to a problem is R's."""

import dataclasses
import enum
import traceback
import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

import lassopath as lp
from lassopath.exceptions import LassopathWarning
from lassopath.r import _bridge, _gaps
from parity import oracles

TRIES = 20
# A gap is excused only if R's gap to itself comes within this factor of it.
UNSTABLE_FACTOR = 100
TWIN_TOLERANCE = 0.01
OPTIMUM_TOLERANCE = 1e-6
TIGHT = {"thresh": 1e-20, "maxit": 10**7}
TIGHT_ROUNDS = {"epsnr": 1e-15, "mxitnr": 200}
PATH_GAPS = {"length", "npasses", "lambda", "coefficients", "dev_ratio", "nulldev"}
EXACT_GAPS = {name for name, tolerance in _gaps.TOLERANCES.items() if tolerance == 0}


class Verdict(enum.Enum):
    SAME = "same digits"
    TWINS = "twin columns"
    UNSTABLE = "R differs from itself"
    SAME_OPTIMUM = "same optimum"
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
        return self.verdict not in (Verdict.DIFFERENT, Verdict.ERROR, Verdict.R_REFUSES)

    def __str__(self):
        detail = self.detail
        if isinstance(detail, dict):
            detail = ", ".join(f"{name} {gap:.2g}" for name, gap in detail.items())
        return f"{self.verdict.value}: {detail}" if detail else self.verdict.value


def judge(problem, package=lp):
    """Solve the problem with `package` and with R, and say how the answers compare."""
    try:
        theirs = oracles.reference(problem)
    except _bridge.RefusedByR as refusal:
        return Judgement(Verdict.R_REFUSES, str(refusal))
    try:
        ours = solve_quietly(problem, package)
        failed = failures(problem, ours, theirs)
        verdict = _weigh(problem, package, ours, theirs, failed)
    except Exception:  # One failure must not end a run of thousands.
        return Judgement(Verdict.ERROR, traceback.format_exc(), None, theirs)
    return Judgement(verdict, failed, ours, theirs)


def solve_quietly(problem, package=lp):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LassopathWarning)
        return problem.solve(package)


def _weigh(problem, package, ours, theirs, failed):
    if not failed:
        return Verdict.SAME
    if failed.keys() & {"foldid", "nulldev"}:
        return Verdict.DIFFERENT
    if _twins_explain(problem, package, ours, theirs, failed):
        return Verdict.TWINS
    # Family objects promise R's sequence and R's optimum. R's very steps are a bonus.
    is_object = not isinstance(problem.family, str)
    has_sequence = not failed.keys() & {"length", "lambda"}
    if is_object and has_sequence and not optimum_failures(problem, package):
        return Verdict.SAME_OPTIMUM
    return Verdict.UNSTABLE if r_is_unstable(problem, ours, theirs, failed) else Verdict.DIFFERENT


def failures(problem, ours, theirs):
    """The gaps beyond tolerance, less those that a deliberate difference makes meaningless."""
    failed = _gaps.beyond(_gaps.gaps(ours, theirs, problem.x))
    options, waived = problem.options, set()
    is_longer = len(_gaps.path_of(ours).lambda_) > len(_gaps.path_of(theirs).lambda_)
    limits = (options.get(name, 1.0) for name in ("lower_limits", "upper_limits"))
    if is_longer and isinstance(problem.family, str) and any(np.any(v == 0) for v in limits):
        # With a zero limit, rounding ends R's path. Only the common prefix can be compared.
        waived |= {"length", "npasses", "cv_length", "index_min", "index_1se"}
    rescaled = options.get("standardize_response") or not options.get("intercept", True)
    if problem.family == "mgaussian" and rescaled:
        # R's nulldev has another baseline than its dev.ratio. test_departures checks ours.
        waived.add("nulldev")
    return {name: gap for name, gap in failed.items() if name not in waived}


def tightened(problem):
    """The same call, at thresholds that bring both solvers to the optimum."""
    control = problem.options.get("control", {})
    if not isinstance(problem.family, str):
        control = control | TIGHT_ROUNDS
    return problem.with_options(**TIGHT, control=control)


def optimum_failures(problem, package=lp):
    """The gaps beyond 1e-6 between the two answers at tight thresholds."""
    tight = tightened(problem)
    failed = failures(tight, solve_quietly(tight, package), oracles.reference(tight))
    failed.pop("npasses", None)
    return {name: gap for name, gap in failed.items() if not gap <= OPTIMUM_TOLERANCE}


def _twins_explain(problem, package, ours, theirs, failed):
    """Whether some fit with twins lacks R's digits, and every such fit has R's fitted values."""
    fits = [(problem.without_cv(), _gaps.path_of(ours), _gaps.path_of(theirs))]
    if failed.keys() - PATH_GAPS:
        parts = [problem.without_cv().rows(theirs.foldid != f) for f in np.unique(theirs.foldid)]
        if not any(map(_has_weighted_twins, parts)):
            return False
        fits += [(part, solve_quietly(part, package), oracles.reference(part)) for part in parts]
    differing = [fit for fit in fits if failures(*fit)]
    return bool(differing) and all(_twin_fits_agree(*fit) for fit in differing)


def _twin_fits_agree(problem, ours, theirs):
    """Twins leave the optimum undetermined, so only the fitted values have to agree."""
    if not _has_weighted_twins(problem):
        return False
    a, b = _fitted(problem, ours), _fitted(problem, theirs)
    points = np.arange(max(a.shape[-1], b.shape[-1]))
    gap = a.take(points, axis=-1, mode="clip") - b.take(points, axis=-1, mode="clip")
    return bool(np.abs(gap[:, problem.weights > 0]).max() <= TWIN_TOLERANCE * _spread(problem, b))


def _has_weighted_twins(problem):
    return has_twins(problem.x[problem.weights > 0])


def has_twins(x):
    """Whether two varying columns have correlation ±1."""
    x = x.toarray() if sparse.issparse(x) else np.asarray(x, float)
    x = x[:, np.ptp(x, axis=0) > 0]
    x = x - x.mean(axis=0)
    x /= np.linalg.norm(x, axis=0)
    # Twins project alike, up to sign, on any direction, so sorting makes them neighbours.
    order = np.argsort(np.abs(np.random.default_rng(0).normal(size=len(x)) @ x))
    correlations = np.einsum("ij,ij->j", x[:, order[1:]], x[:, order[:-1]])
    return bool(np.any(np.abs(correlations) > 1 - 1e-12))


def _fitted(problem, fit):
    """K x n x path fitted values: means for the built-in families that have them, or else η."""
    eta = np.array([problem.x @ beta.toarray() for beta in _gaps.outputs(fit)])
    if fit.a0 is None:
        return eta - eta.mean(axis=1, keepdims=True)
    eta += np.atleast_2d(fit.a0)[:, None, :]
    if problem.family == "multinomial":
        return special.softmax(eta, axis=0)
    if problem.family == "binomial":
        return special.expit(eta)
    return np.exp(eta) if problem.family == "poisson" else eta


def _spread(problem, fitted):
    """The standard deviation of the response, or of η where `_fitted` gives η in its place."""
    if problem.family in ("binomial", "multinomial"):
        shares = fitted[..., 0].mean(axis=1)
        return np.sqrt(shares * (1 - shares)).min()
    if problem.family in ("gaussian", "mgaussian", "poisson"):
        return np.std(problem.y, axis=0).max()
    return np.std(fitted[..., -1])


def r_is_unstable(problem, ours, theirs, failed):
    """Whether R, given reordered rows or rescaled columns, strays from itself as far as we do."""
    rng = np.random.default_rng(0)
    if problem.cv is not None:
        cv = {name: value for name, value in problem.cv.items() if name not in ("seed", "nfolds")}
        problem = dataclasses.replace(problem, cv=cv | {"foldid": theirs.foldid})
    unexplained = dict(failed)
    for attempt in range(TRIES):
        other = _equivalent_answer(problem, rng, rescale=attempt % 2 == 1)
        if not failures(problem, ours, other):
            return True
        for name, gap in _gaps.beyond(_gaps.gaps(other, theirs, problem.x)).items():
            if name in EXACT_GAPS or gap * UNSTABLE_FACTOR >= failed.get(name, 0):
                unexplained.pop(name, None)
        if not unexplained:
            return True
    return False


def _equivalent_answer(problem, rng, *, rescale):
    """R's answer to the same problem written another way, translated back."""
    n, p = problem.x.shape
    order = rng.permutation(n)
    scales = np.ones(p)
    if rescale and problem.options.get("standardize", True):
        scales = rng.uniform(0.5, 2, p)
    moved = problem.rows(order)
    limits = moved.options.keys() & {"lower_limits", "upper_limits"}
    moved = moved.with_options(**{name: moved.options[name] / scales for name in limits})
    answer = oracles.reference(dataclasses.replace(moved, x=moved.x * scales))
    for beta in _gaps.outputs(_gaps.path_of(answer)):
        beta.data *= scales[beta.indices]
    if problem.cv is not None:
        answer.foldid = answer.foldid[np.argsort(order)]
    return answer
