"""The same call in lassopath and in the user's own R, and a verdict on the two answers."""

import textwrap
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import lassopath

from .._input.checks import listing
from .._input.problem import Given, Problem, read_problem
from .._input.response import read_weights
from .._selection.plan import CV_OPTIONS
from ..families import Family
from . import _bridge
from ._call import Call
from ._departures import ZERO_LAMBDA, columns_r_drops, departures
from ._gaps import TOLERANCES, beyond, gaps, path_of
from ._referee import Referee

_TRIES = 4  # reruns of R on reordered rows
# Options that R lacks, with the values at which they change nothing.
_ONLY_OURS: dict[str, Any] = dict.fromkeys(("groups", "group_standardize", "interactions", "tol"))
_ONLY_OURS |= {"solver": "glmnet", "l1_share": 0, "adaptive": False}
_GAP_TITLES = {
    "lambda": "lambdas",
    "coefficients": "coefficients",
    "refits": "relaxed refits",
    "dev_ratio": "dev_ratio",
    "nulldev": "nulldev",
    "cvm": "cvm",
    "cvsd": "cvsd",
}
_REDRAWN = (
    "The folds that R draws from this seed leave a training set without some class, and R stops. "
    "We draw stratified folds then, and R was given those."
)
_CENTRED = (
    "R's Cox solver does not centre x, and stops early on columns far from 0: its coefficients "
    "on x as given are off ours by {:.2g}. We centre, so R was given centred columns."
)
_TOO_LARGE_TO_CENTRE = (
    "R's Cox solver does not centre x, and we do, which changes the digits. x is too large to "
    "centre for R, so compare on a part of it."
)
_DROPPED = (
    "R takes the columns {} for constant and drops them. We fit them, so they were set to zero "
    "on both sides."
)
_TWINS = (
    "Some columns have correlation ±1, in x or in a training fold, so the optimum is not unique "
    "and rounding picks one. The fitted values agree."
)
_BREAKDOWN = (
    "R breaks down along this path: it stops far from the optimum or, in a Cox model, diverges or "
    "mishandles very large risks. Ours goes on. The answers agree up to that point."
)
_SHORT_FOLDS = (
    "In some training fold R's path ends too soon, at a limit of zero or after two points. All "
    "paths agree, and the cross-validated curves do as far as R's go."
)
_TIED = "The least cvm is reached at several lambdas, and rounding picks lambda_min among them."
_UNSTABLE = (
    "R differs from itself about as much when given the same problem in another form, such as "
    "with rows reordered or columns rescaled."
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. ``str`` gives the verdict that it printed.

    Attributes
    ----------
    ok : bool
        Whether every gap is within its tolerance, or is explained in `notes`.
    gaps : dict
        The largest relative difference in each quantity, and the difference in each count.
    unexplained : dict
        The gaps that make `ok` false.
    notes : list of str
        The deliberate differences, or effects of rounding, that bear on this call.
    ours : Fit or CVFit
    theirs : object or None
        R's answer, with the attributes of ours such as ``lambda_``, ``beta`` and ``cvm``. None if
        R refused the call.
    versions : str
        Those of glmnet and R.
    """

    ours: Any
    theirs: Any
    versions: str
    gaps: dict[str, float] = field(default_factory=dict)
    unexplained: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.theirs is not None and not self.unexplained

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Comparison: {self._verdict()}>"

    def __str__(self) -> str:
        parts = [self._verdict(), *(textwrap.fill(note, 80) for note in self.notes)]
        if self.theirs is not None:
            parts[1:1] = self._counts(), self._differences()
        return "\n\n".join(parts)

    def _verdict(self) -> str:
        if self.theirs is None:
            return f"Not compared: {self.versions} refuses this call"
        if self.unexplained:
            return f"DIFFERENT from {self.versions} in {', '.join(self.unexplained)}"
        return f"Agrees with {self.versions}" + ", but for the notes below" * bool(self.notes)

    def _counts(self) -> str:
        ours, theirs = _summary(self.ours), _summary(self.theirs)
        lines = [f"  {name:<16}{ours[name]:>14.8g}{theirs[name]:>14.8g}" for name in ours]
        return "\n".join([f"{'lassopath':>32}{'R':>14}", *lines])

    def _differences(self) -> str:
        lines = [
            f"  {title:<16}{self.gaps[name]:>14.1e}{TOLERANCES[name]:>14.0e}"
            for name, title in _GAP_TITLES.items()
            if name in self.gaps
        ]
        return "\n".join([f"{'relative gap':>32}{'tolerance':>14}", *lines])


def _summary(result: Any) -> dict[str, float]:
    fit = path_of(result)
    rows = {"path length": len(fit.lambda_), "npasses": fit.npasses}
    if fit is not result:
        names = ["lambda_min", "lambda_1se"] + ["gamma_min", "gamma_1se"] * bool(result.relaxed)
        rows |= {name: getattr(result.relaxed or result, name) for name in names}
    return rows


def compare(
    x: Any,
    y: Any,
    family: str | Family = "gaussian",
    *,
    cv: bool | None = None,
    quiet: bool = False,
    **options: Any,
) -> Comparison:
    """Run one call here and in R's glmnet, and print whether the answers agree.

    It needs R with glmnet 5.0 or later, and rpy2. R's random state and workspace stay as they are.

    Parameters
    ----------
    x, y, family
        As for `lassopath.glmnet`. Code factors with `lassopath.make_x` first, as R needs.
    cv : bool, optional
        Compare `lassopath.cv_glmnet` with ``cv.glmnet``. By default it does so if an option of
        cross-validation, such as `seed`, is given.
    quiet : bool, default False
        Do not print the verdict.
    **options
        Any that R has too. With an integer `seed`, each side draws its own folds; otherwise R is
        given ours. An `exclude` function receives arrays, with classes coded from 0.

    Returns
    -------
    Comparison

    Raises
    ------
    ImportError
        Without rpy2, R or glmnet. The message says what to install.
    """
    call = _read_call(x, y, family, cv, options)
    versions = _bridge.versions()
    ours = call.solve(lassopath)
    notes: list[str] = []
    try:
        call, theirs = _ask_r(call, ours, notes)
        comparison = _weigh(call, ours, theirs, versions, notes)
    except _bridge.RefusedByR as refusal:
        comparison = Comparison(ours, None, versions, notes=[*notes, f"R says: {refusal}"])
    if not quiet:
        print(comparison)
    return comparison


def _read_call(x: Any, y: Any, family: Any, cv: bool | None, options: dict[str, Any]) -> Call:
    """Check the call, and put it in the forms that both sides read alike."""
    given = _without_none(options)
    for name, default in _ONLY_OURS.items():
        if not np.array_equal(given.pop(name, default), default):
            raise TypeError(f"R's glmnet has no counterpart of this {name}. Leave it out.")
    if np.ndim(given.get("alpha", 1)):
        raise TypeError("R's glmnet takes one alpha. Compare one value at a time.")
    of_cv = {name: given.pop(name) for name in CV_OPTIONS if name in given}
    if of_cv and cv is not None and not cv:
        raise TypeError(f"{min(of_cv)} applies only with cv=True.")
    problem = read_problem(x, y, family, (*CV_OPTIONS, "cv", "quiet"), **given)
    if not problem.encoding.is_identity:
        raise TypeError(
            f"R's glmnet has no factors, and x has {listing(problem.encoding.factor_names)}. "
            "Compare on make_x(x)."
        )
    plain = _without_none(given | _plain_options(problem, given.get("weights")))
    return Call(problem.x, _plain_y(problem), family, plain, of_cv if cv or of_cv else None)


def _without_none(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _plain_options(problem: Problem, weights: Any) -> dict[str, Any]:
    """Return as arrays the options that can come as names, mappings or table columns."""
    settings, offset = problem.settings, problem.response.offset
    names = ("lambda_", "penalty_factor", "exclude", "lower_limits", "upper_limits")
    plain = {name: getattr(settings, name) for name in names}
    if callable(settings.exclude):

        def exclusions(x: Any, y: Any, weights: Any) -> Any:
            return replace(problem, x=x, given=Given(x, y, weights)).exclusions(settings, None)

        plain["exclude"] = exclusions
    if weights is not None:
        plain["weights"] = read_weights(weights, problem.x.shape[0])
    if offset is not None:
        plain["offset"] = offset[0] if len(offset) == 1 else offset.T
    return plain


def _plain_y(problem: Problem) -> Any:
    response = problem.response
    family, y = response.family, response.y
    if response.survival is not None:
        return response.survival
    if response.row_totals is not None:
        if len(y) == 1:  # R's "binomial" has the successes second, and its binomial() first
            y = np.vstack([1 - y, y] if family == "binomial" else [y, 1 - y])
        return (y * response.row_totals).T
    if family == "multinomial":
        return y.argmax(axis=0)
    return y.T if family == "mgaussian" else y[0]


def _ask_r(call: Call, ours: Any, notes: list[str]) -> tuple[Call, Any]:
    """Return R's answer, and the call with the folds that it used."""
    if call.cv is None:
        return call, call.solve(_bridge)
    given = call.with_folds(ours.foldid)
    if "foldid" in call.cv or not isinstance(call.cv.get("seed"), int | np.integer):
        return given, given.solve(_bridge)
    try:
        return given, call.solve(_bridge)
    except _bridge.RefusedByR:
        theirs = given.solve(_bridge)
        notes.append(_REDRAWN)
        return given, theirs


def _weigh(call: Call, ours: Any, theirs: Any, versions: str, notes: list[str]) -> Comparison:
    """Look for the causes of any gaps, from the deliberate ones to rounding."""
    referee = Referee(lassopath, lambda part: part.solve(_bridge))
    if "foldid" in (failed := referee.failures(call, ours, theirs)):
        return Comparison(ours, theirs, versions, gaps(ours, theirs, call.x), failed, notes)
    if failed and (dropped := columns_r_drops(call)).any():
        notes.append(_DROPPED.format(listing(np.flatnonzero(dropped))))
        call = call.scaled(np.where(dropped, 0.0, 1.0))
        ours, theirs = call.solve(lassopath), referee.oracle(call)
    if call.family == "cox" and referee.failures(call, ours, theirs):
        if not call.is_small:
            notes.append(_TOO_LARGE_TO_CENTRE)
        else:
            notes.append(_CENTRED.format(gaps(ours, theirs, call.x)["coefficients"]))
            call = call.centred()
            theirs = referee.oracle(call)
    found = gaps(ours, theirs, call.x)
    for departure in departures(call, ours, theirs):
        if departure is ZERO_LAMBDA or not departure.gaps.isdisjoint(beyond(found)):
            notes.append(departure.note)
    comparison = Comparison(ours, theirs, versions, found, {}, notes)
    if failed := referee.failures(call, ours, theirs):
        if referee.tie_explains(call, ours, theirs):
            notes.append(_TIED)
        elif referee.short_folds_explain(call, ours, theirs):
            notes.append(_SHORT_FOLDS)
        elif referee.breakdown_explains(call, ours, theirs):
            notes.append(_BREAKDOWN)
        elif referee.twins_explain(call, ours, theirs):
            notes.append(_TWINS)
        elif referee.r_is_unstable(call, ours, theirs, _TRIES):
            notes.append(_UNSTABLE)
        else:
            return replace(comparison, unexplained=failed)
    return comparison
