"""Which gaps between our answer and R's count, and whether rounding accounts for them."""

import math
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from .._fit.fit import Fit
from .._input.arrays import is_sparse
from .._input.settings import Control
from .._types import Floats, Mask
from . import _bridge
from ._call import Call
from ._departures import Departure, departures
from ._gaps import (
    CV_GAPS,
    TOLERANCES,
    beyond,
    coefficient_gaps,
    column_moments,
    curves,
    gaps,
    outputs,
    path_of,
    starts_at_stand_in,
)

# A gap is put down to R only if R's gap to itself comes within this factor of it.
_UNSTABLE_FACTOR = 100
_NEARBY_ERROR = 0.2  # relative gap in cvm
# R caps η less its mean at 30, which its iterates can overshoot from 25. With start times it
# subtracts risks from a running sum, which leaves about nine digits at η = 16.
_NEAR_RISK_CAP, _NEAR_CANCELLATION = 25, 16
_FAR_FROM_OPTIMUM = 0.02  # as a KKT violation. R's steps usually leave about 0.001
_TWIN_TOLERANCE = 0.01  # for fitted values, in standard deviations of the response


@dataclass(frozen=True)
class Referee:
    """Holds the answers of `package` to those of `oracle`, which stands for R."""

    package: Any
    oracle: Callable[[Call], Any]
    admitted: Container[Departure] | None = None  # None admits every deliberate difference

    def failures(self, call: Call, ours: Any, theirs: Any) -> dict[str, float]:
        """Return the gaps beyond tolerance that no deliberate difference explains."""
        failed = beyond(gaps(ours, theirs, call.x))
        for departure in departures(call, ours, theirs) if failed else ():
            if self.admitted is None or departure in self.admitted:
                failed = {name: gap for name, gap in failed.items() if name not in departure.gaps}
        return failed

    def tie_explains(self, call: Call, ours: Any, theirs: Any) -> bool:
        """Tell whether the only gap is the choice among minima that are equal to rounding."""
        if self.failures(call, ours, theirs).keys() != {"index_min"}:
            return False
        return math.isclose(*theirs.cvm[[ours.index_min, theirs.index_min]], rel_tol=1e-13)

    def short_folds_explain(self, call: Call, ours: Any, theirs: Any) -> bool:
        """Tell whether every path agrees, and the curves too as far as R's training paths go."""
        if not CV_GAPS.issuperset(self.failures(call, ours, theirs)):
            return False
        trusted = len(ours.lambda_)
        for part, fit, reference in self._fits(call, ours, theirs, with_folds=True):
            if self.failures(part, fit, reference):
                return False
            count = 0 if starts_at_stand_in(reference) else len(reference.lambda_)
            if count < len(fit.lambda_):
                trusted = min(trusted, _points_covered(ours, fit, count))
        return trusted < len(ours.lambda_) and _agree_up_to(trusted, call, ours, theirs)

    def twins_explain(self, call: Call, ours: Any, theirs: Any) -> bool:
        """Tell whether each fit that lacks R's digits has twin columns and R's fitted values."""
        failed = self.failures(call, ours, theirs)
        if not failed.keys().isdisjoint(("foldid", "nulldev")) or is_far_off(failed):
            return False
        fits = self._fits(call, ours, theirs, not CV_GAPS.isdisjoint(failed))
        agreements = (_twin_fits_agree(*fit) for fit in fits if self.failures(*fit))
        return next(agreements, False) and all(agreements)

    def breakdown_explains(self, call: Call, ours: Any, theirs: Any) -> bool:
        """Tell whether two answers part only where R's arithmetic or iteration gives way."""
        if not call.is_small or "foldid" in self.failures(call, ours, theirs):
            return False
        fit, whole = path_of(ours), call.without_cv()
        if (trusted := _sound_points(whole, whole, fit, path_of(theirs))) is None:
            trusted = len(fit.lambda_)
            if self.failures(whole, fit, path_of(theirs)):
                return False
        elif not _agree_up_to(trusted, whole, fit, path_of(theirs)):
            return False
        paths = [fit]
        shared = whole.centred() if call.family == "cox" else whole  # folds share one centre
        for fold in () if call.cv is None else np.unique(theirs.foldid):
            part = shared.rows(theirs.foldid != fold)
            paths.append(part.solve(self.package))
            if (count := _sound_points(whole, part, paths[-1], part.solve(_bridge))) is not None:
                trusted = min(trusted, _points_covered(fit, paths[-1], count))
        if any(_falls(path).any() for path in paths):  # ours must stay sound
            return False
        return trusted < len(fit.lambda_) and _agree_up_to(trusted, call, ours, theirs)

    def _fits(
        self, call: Call, ours: Any, theirs: Any, with_folds: bool
    ) -> Iterator[tuple[Call, Any, Any]]:
        """Yield the call and both paths for all rows, and then for each training set."""
        whole = call.without_cv()
        yield whole, path_of(ours), path_of(theirs)
        for fold in np.unique(theirs.foldid) if with_folds else ():
            part = whole.rows(theirs.foldid != fold)
            yield part, part.solve(self.package), self.oracle(part)

    def r_is_unstable(self, call: Call, ours: Any, theirs: Any, tries: int) -> bool:
        """Tell whether R, given the same problem in another form, strays as far as we do."""
        unexplained = self.failures(call, ours, theirs)
        if "foldid" in unexplained:
            return False
        if call.cv is not None:
            call = call.with_folds(theirs.foldid)
        if is_sparse(call.x) and not isinstance(call.family, str) and call.is_small:
            # R fits unpenalised columns by other steps in sparse x. Ours are those of dense x.
            dense = replace(call, x=call.dense_x)
            if not self.failures(call, ours, self.oracle(dense)):
                return True
        rng = np.random.default_rng(0)
        for attempt in range(tries):
            other = self._equivalent_answer(call, rng, rescale=attempt % 2 == 1)
            if not self.failures(call, ours, other):
                return True
            for name, gap in beyond(gaps(other, theirs, call.x)).items():
                if TOLERANCES[name] == 0 or gap * _UNSTABLE_FACTOR >= unexplained.get(name, 0):
                    unexplained.pop(name, None)
            if not unexplained:
                return True
        return False

    def _equivalent_answer(self, call: Call, rng: np.random.Generator, *, rescale: bool) -> Any:
        """Return R's answer to the same problem written another way, translated back."""
        n, p = call.x.shape
        order, scales = rng.permutation(n), np.ones(p)
        if rescale and call.options.get("standardize", True):
            scales = rng.uniform(0.5, 2, p)
        limits = call.options.keys() & {"lower_limits", "upper_limits"}
        moved = call.with_options(**{name: call.options[name] / scales for name in limits})
        if call.family == "cox":  # R's Efron steps depend even on the rows of weight 0
            counted = call.weights > 0
            source = np.where(counted, np.arange(n), rng.choice(counted.nonzero()[0], n))
            moved = replace(moved, x=moved.x[source])
        answer = self.oracle(moved.rows(order).scaled(scales))
        for fit in filter(None, (path_of(answer), path_of(answer).relaxed)):
            for beta in outputs(fit):
                beta.data *= scales[beta.indices]
        if call.cv is not None:
            answer.foldid = answer.foldid[np.argsort(order)]
        return answer


def _sound_points(whole: Call, part: Call, fit: Any, reference: Any) -> int | None:
    """Return the number of points before R's fit to `part` breaks down, or None if it does not."""
    counts = []
    parted = np.flatnonzero(coefficient_gaps(fit, reference, part.x) > TOLERANCES["coefficients"])
    if len(parted) and _is_far_worse(part, fit, reference, parted[0]):
        counts.append(int(parted[0]))
    if whole.family == "cox":
        limit = _NEAR_RISK_CAP if whole.y.start is None else _NEAR_CANCELLATION
        tops = (_fitted(whole, path)[0].max(axis=0) for path in (fit, reference))
        counts += [int((top > limit).argmax()) for top in tops if top.max() > limit]
        counts += (np.flatnonzero(_falls(reference)) + 1).tolist()
        control = whole.options.get("control", {})
        if reference.npasses > whole.options.get("maxit", control.get("maxit", Control.maxit)):
            # With fewer than three points, R misreports the first lambda, and so misplaces all.
            counts.append(len(reference.lambda_) * (len(reference.lambda_) >= 3))
    return min(counts, default=None)


def _is_far_worse(call: Call, fit: Any, reference: Any, k: int) -> bool:
    """Tell whether R's k-th model is far from the optimum, and at least twice as far as ours."""
    if not isinstance(fit, Fit):
        return False
    answers = fit, reference
    both = replace(
        fit.path,
        lambda_=fit.lambda_[[k, k]],
        support=np.arange(call.x.shape[1]),
        values=np.array([[b[:, [k]].toarray()[:, 0] for b in outputs(a)] for a in answers]),
        intercepts=np.array([np.atleast_1d(0.0 if a.a0 is None else a.a0.T[k]) for a in answers]),
    )
    data = {name: call.options.get(name) for name in ("weights", "offset")}
    ours, theirs = replace(fit, path=both).kkt_violation(call.x, call.y, **data)
    return bool(theirs > max(_FAR_FROM_OPTIMUM, 2 * ours))


def _points_covered(whole: Any, fold: Any, count: int) -> int:
    """Return how many points of a cross-validated curve rest on a fold's first `count` only."""
    last = fold.lambda_[: count or 1][-1]
    return min(count, int(np.count_nonzero(whole.lambda_ >= last)))


def _falls(fit: Any) -> Mask:
    """Tell at which steps the fit gets worse, which it cannot on a path of optima."""
    return np.asarray(np.diff(fit.dev_ratio) < -0.005)


def _agree_up_to(count: int, call: Call, ours: Any, theirs: Any) -> bool:
    found = curves(ours, theirs, call.x)
    return not beyond({name: np.max(curve[:count], initial=0) for name, curve in found.items()})


def is_far_off(failed: dict[str, float]) -> bool:
    """Tell whether cross-validated errors differ by more than those of nearby fits can."""
    return not failed.get("cvm", 0.0) <= _NEARBY_ERROR


def has_twins(x: Any) -> bool:
    """Tell whether two varying columns have correlation ±1, which makes the optimum ambiguous."""
    means, deviations = column_moments(x)
    varying = deviations > 0
    directions = np.random.default_rng(0).normal(size=(2, x.shape[0]))
    directions -= directions.mean(axis=1, keepdims=True)
    # Twins project alike, up to sign, on any direction, so sorting makes them neighbours.
    projected = (directions @ (x if is_sparse(x) else x - means))[:, varying]
    sizes = np.abs(projected) / (deviations[varying] * np.sqrt(x.shape[0]))
    steps = np.diff(sizes[:, np.argsort(sizes[0])])
    return bool((np.abs(steps) < 1e-10).all(axis=0).any())


def _twin_fits_agree(call: Call, ours: Any, theirs: Any) -> bool:
    counted = call.weights > 0
    if not has_twins(call.x[counted]):
        return False
    a, b = _fitted(call, ours), _fitted(call, theirs)
    points = np.arange(max(a.shape[-1], b.shape[-1]))
    gap = a.take(points, axis=-1, mode="clip") - b.take(points, axis=-1, mode="clip")
    return bool(np.abs(gap[:, counted]).max() <= _TWIN_TOLERANCE * _spread(call, b))


def _fitted(call: Call, fit: Any) -> Floats:
    """Return K × n × path fitted values: means for the built-in families that have them, or η."""
    eta: Floats = np.array([call.x @ beta.toarray() for beta in outputs(fit)])
    if fit.a0 is None:
        eta -= eta.mean(axis=1, keepdims=True)
        return eta
    eta += np.atleast_2d(fit.a0)[:, None, :]
    if call.family == "multinomial":
        return special.softmax(eta, axis=0)
    if call.family == "binomial":
        return special.expit(eta)
    return np.exp(eta) if call.family == "poisson" else eta


def _spread(call: Call, fitted: Floats) -> float:
    """Return the standard deviation of the response, or of η where `_fitted` gives that."""
    if call.family in ("binomial", "multinomial"):
        shares = fitted[..., 0].mean(axis=1)
        return float(np.sqrt(shares * (1 - shares)).min())
    if call.family in ("gaussian", "mgaussian", "poisson"):
        return float(np.std(call.y, axis=0).max())
    return float(np.std(fitted[..., -1]))
