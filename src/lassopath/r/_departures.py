"""Gaps that are there on purpose: where R is wrong, and we do not follow it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._input.arrays import is_sparse
from .._types import Mask
from ._call import Call
from ._gaps import (
    CHOICE_GAPS,
    CV_GAPS,
    column_moments,
    finished_refits,
    path_of,
    starts_at_stand_in,
)

_LEAST_VARIANCE = 10 * np.finfo(float).eps  # below it, R's family objects see a constant column
_LARGEST_SPARSE_MEAN = 1e6  # in standard deviations. Past it, R's sparse variance is mostly noise


class Departure(NamedTuple):
    """A deliberate difference, and the gaps that it makes meaningless."""

    gaps: frozenset[str]
    note: str


_OF_LENGTH = CHOICE_GAPS | {"length", "npasses", "cv_length"}
ZERO_LIMIT = Departure(
    _OF_LENGTH,
    "With a limit of zero, rounding decides where R's path ends. Ours runs on, so only the "
    "lambdas that both have are compared.",
)
NULL_DEVIANCE = Departure(
    frozenset({"nulldev"}),
    "Without an intercept, R's mgaussian null deviance is still that about the means. Ours is "
    "about 0, as dev.ratio is in both.",
)
ZERO_LAMBDA = Departure(
    CHOICE_GAPS | {"npasses"},
    "At lambda = 0 we solve exactly, as lm, glm and coxph do, and R's glmnet stops short. The only "
    "check at that point is that our deviance is no larger than R's.",
)
CAPS = Departure(
    _OF_LENGTH | CV_GAPS,
    "R ignores dfmax and pmax for family objects. We obey them, so our path is shorter.",
)
EFRON_SCORE = Departure(
    CV_GAPS,
    "R scores the folds of an Efron fit by Breslow's deviance. We use Efron's, so the "
    "cross-validated curves are not compared.",
)
CONCORDANCE = Departure(
    CV_GAPS,
    "R's C-index ignores offsets and strata. Ours uses them, so the cross-validated curves are "
    "not compared.",
)
SHORT_PATH = Departure(
    CV_GAPS,
    "On a path of one or two points R reports about 1e36 as the first lambda, and scores the folds "
    "there. We use the true one, so the cross-validated curves are not compared.",
)
INFINITE_LOSS = Departure(
    CV_GAPS, "R leaves infinite held-out losses out of its means. We count them."
)
LIMITS = Departure(
    _OF_LENGTH | CV_GAPS | {"coefficients", "refits", "dev_ratio"},
    "With limits on a group of outputs, or on an unpenalised multinomial column, R misses the "
    "optimum at any threshold. We do not, so the coefficients and curves are not compared.",
)
FINISHED_REFITS = Departure(
    frozenset({"relaxed_choice"}),
    "Some of R's relaxed refits stop more than 0.1% of the null deviance short. We finish those.",
)


def departures(call: Call, ours: Any, theirs: Any) -> Iterator[Departure]:
    """Yield the deliberate differences that apply to these two answers."""
    options, family = call.options, call.family
    fit, reference = path_of(ours), path_of(theirs)
    surplus = len(fit.lambda_) - len(reference.lambda_)
    limits = [options[name] for name in ("lower_limits", "upper_limits") if name in options]
    is_grouped = family == "mgaussian" or options.get("type_multinomial") == "grouped"
    has_free_column = np.min(options.get("penalty_factor", 1.0)) <= 0
    if limits and (is_grouped or (family == "multinomial" and has_free_column)):
        yield LIMITS
    is_object = not isinstance(family, str)
    if is_object and surplus < 0 and fit.path.stop in ("dfmax", "pmax"):
        yield CAPS
    # With a family object, R's length is ours unless it gives up before any column has entered.
    ends_by_chance = not is_object or not reference.df.any()
    if surplus > 0 and ends_by_chance and any(np.any(limit == 0) for limit in limits):
        yield ZERO_LIMIT
    if family == "mgaussian" and not options.get("intercept", True):
        yield NULL_DEVIANCE
    if reference.lambda_[-1] == 0:
        yield ZERO_LAMBDA
    if reference.relaxed is not None and finished_refits(fit, reference).any():
        yield FINISHED_REFITS
    if call.cv is None:
        return
    if starts_at_stand_in(reference):
        yield SHORT_PATH
    if np.isinf(ours.cvm).any():
        yield INFINITE_LOSS
    if score := cox_score_departure(call):
        yield score


def cox_score_departure(call: Call) -> Departure | None:
    """Tell whether R would score the folds by another model than the one that it fitted."""
    if call.family != "cox" or call.cv is None:
        return None
    if call.cv.get("type_measure") == "C":
        return CONCORDANCE if "offset" in call.options or call.y.strata is not None else None
    return EFRON_SCORE if call.options.get("cox_ties") == "efron" else None


def columns_r_drops(call: Call) -> Mask:
    """Find the columns that we fit and R takes for constant."""
    means, deviations = column_moments(call.x)
    dropped: Mask = (deviations == 0) & (means != 0) & (not call.options.get("intercept", True))
    if not isinstance(call.family, str):
        dropped |= (deviations > 0) & (deviations**2 < _LEAST_VARIANCE)
    if is_sparse(call.x):
        dropped |= (deviations > 0) & (np.abs(means) > _LARGEST_SPARSE_MEAN * deviations)
    return dropped
