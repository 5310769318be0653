"""The adaptive lasso (Zou, 2006): a second fit that penalises less what the first found large.

Each fold takes its weights from its own first fit. Weights learnt from all rows would have seen
the held-out ones, and would make the cross-validated error too small. Only the first fit's lambda
is chosen by all the folds together.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._core.runtime import Watch
from .._fit.interpolation import interpolate
from .._input.settings import Settings
from .._types import Floats, Indices
from .curves import choose
from .measures import CONCORDANCES
from .study import Study
from .trials import Candidate, Trial, run_trials
from .workers import Workers

_NLAMBDA, _LAMBDA_MIN_RATIO = 50, 1e-3


def adaptive_trial(workers: Workers, settings: Settings) -> Trial:
    """Cross-validate both stages. The first stands if it selects nothing from all the rows."""
    plain = replace(settings, relax=False)
    (first,) = run_trials(workers, [Candidate(plain)], keep_paths=True)
    best, _ = choose(first.curves, workers.study.plan.measure in CONCORDANCES)
    weights = None
    if best.lambda_index or not first.path.starts_null:  # an empty ridge model is not exactly 0
        weights, *fold_weights = _learn_weights(workers, first, best.lambda_index)
    if weights is None:
        return run_trials(workers, [Candidate(settings)])[0] if settings.relax else first
    second = replace(settings, lambda_=None, nlambda=_NLAMBDA, lambda_min_ratio=_LAMBDA_MIN_RATIO)
    empty = replace(settings, lambda_=np.array([settings.control.big]))
    by_fold = [
        empty if own is None else replace(second, penalty_weights=own) for own in fold_weights
    ]
    (trial,) = run_trials(workers, [Candidate(replace(second, penalty_weights=weights), by_fold)])
    return trial._replace(notes=first.notes + trial.notes, adapted=True)


def _learn_weights(workers: Workers, first: Trial, index: int) -> list[Floats | None]:
    """Return the weights for all rows and then for each fold, from the fits at one lambda."""
    at = first.path.lambda_[[index]]
    folds: Sequence[int | None] = [None, *range(len(first.fold_paths))]
    tasks = [
        partial(_weigh, first.settings, fold, path.support, interpolate(path, at)[0][0])
        for fold, path in zip(folds, [first.path, *first.fold_paths], strict=True)
    ]
    return workers.map(tasks, fits=False)


def _weigh(
    settings: Settings,
    fold: int | None,
    support: Indices,
    values: Floats,
    study: Study,
    watch: Watch,
) -> Floats | None:
    """Divide each block's penalty by its size in a fit; None if no penalised block is left."""
    weights = study.source.block_weights(settings, fold)
    norms = study.source.block_norms(settings, fold, support, values)
    penalised = weights > 0
    if not norms[penalised].any():
        return None
    with np.errstate(divide="ignore"):
        adapted: Floats = np.divide(weights, norms, out=np.zeros_like(weights), where=penalised)
    return adapted
