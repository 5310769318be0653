"""The right answer to a problem: R's, corrected where we depart from R on purpose."""

import dataclasses
import functools

import numpy as np
from scipy import special

from lassopath.r import _bridge
from lassopath.r._departures import cox_score_departure


def reference(problem):
    """R's answer, with Cox columns centred and Cox folds scored as the model was fitted."""
    if problem.family != "cox":
        return problem.solve(_bridge)
    problem = problem.centred()
    answer = problem.solve(_bridge)
    if cox_score_departure(problem):
        return rescore_cox(problem, answer)
    return answer


def rescore_cox(problem, answer):
    """Cross-validate from R's fold fits, with the measure computed here from its definition."""
    lambdas, folds = answer.glmnet_fit.lambda_, np.unique(answer.foldid)
    by_concordance = problem.cv.get("type_measure") == "C"
    grouped = problem.cv.get("grouped", True) or len(answer.foldid) < 10 * len(folds)
    scores, sizes = [], []
    for fold in folds:
        held = answer.foldid == fold
        training, test = problem.rows(~held), problem.rows(held)
        eta = _fold_predictor(problem, training.without_cv().solve(_bridge), lambdas)
        sizes.append(test.weights.sum())
        if by_concordance:
            scores.append(concordance(test, eta[held]))
        elif grouped:
            gain = cox_deviance(problem, eta) - cox_deviance(training, eta[~held])
            scores.append(gain / sizes[-1])
        else:
            scores.append(cox_deviance(test, eta[held]) / sizes[-1])
    scores = np.ma.masked_invalid(scores)
    cvm = np.ma.average(scores, axis=0, weights=sizes).filled(np.nan)
    spread = np.ma.average((scores - cvm) ** 2, axis=0, weights=sizes).filled(np.nan)
    cvsd = np.sqrt(spread / (len(folds) - 1))
    loss = -cvm if by_concordance else cvm
    best = int(np.argmin(loss))
    within = int(np.argmax(loss <= loss[best] + cvsd[best]))
    return dataclasses.replace(
        answer, lambda_=lambdas, cvm=cvm, cvsd=cvsd, index_min=best, index_1se=within
    )


def _fold_predictor(problem, fit, lambdas):
    """η of all rows, from a fold's path brought onto the master sequence."""
    points = np.arange(len(fit.lambda_))
    if problem.cv.get("alignment") == "fraction" and "lambda_" not in problem.options:
        place = np.minimum(np.arange(len(lambdas)), points[-1])
    else:
        place = np.interp(-lambdas, -fit.lambda_, points)
    shares = np.maximum(1 - np.abs(place - points[:, None]), 0)
    offset = problem.options.get("offset", np.zeros(problem.x.shape[0]))
    return problem.x @ (fit.beta @ shares) + offset[:, None]


def _risk_sets(problem):
    """The events, and for each of them the rows at risk and the events tied with it."""
    y = problem.y
    died = np.asarray(y.event, bool) & (problem.weights > 0)
    events = np.flatnonzero(died)
    time = y.stop[events, None]
    at_risk = time <= y.stop
    if y.start is not None:
        at_risk &= y.start < time
    if y.strata is not None:
        at_risk &= np.asarray(y.strata)[events, None] == np.asarray(y.strata)
    return events, at_risk, at_risk & (time == y.stop) & died


def cox_deviance(problem, eta):
    """Twice the saturated log partial likelihood less that of each column of eta."""
    w = problem.weights
    events, at_risk, tied = _risk_sets(problem)
    count, tied_weight = tied.sum(axis=1), tied @ w
    fraction = np.zeros(len(events))
    if problem.options.get("cox_ties") == "efron":
        fraction = np.tril(tied[:, events], -1).sum(axis=1) / count
    with np.errstate(over="ignore", invalid="ignore"):  # where R's fit has diverged
        sums = (at_risk - fraction[:, None] * tied) @ (w[:, None] * np.exp(eta))
    likelihood = w[events] @ eta[events] - (tied_weight / count) @ np.log(sums)
    saturated = -(tied_weight / count) @ np.log(tied_weight * (1 - fraction))
    return 2 * (saturated - likelihood)


def concordance(problem, eta):
    """Harrell's C of each column of eta, over pairs within a stratum."""
    events, at_risk, tied = _risk_sets(problem)
    pairs = np.outer(problem.weights[events], problem.weights) * (at_risk & ~tied)
    agreement = (1 + np.sign(eta[events, None] - eta)) / 2
    with np.errstate(invalid="ignore"):
        return np.tensordot(pairs, agreement) / pairs.sum()


def kkt_violation(problem, fit):
    """The largest KKT violation of a K-output path within limits, over a bound on the gradients."""
    options, x, y = problem.options, problem.dense_x, problem.y
    w, offset = problem.weights, options.get("offset", 0.0)
    beta = np.array([output.toarray() for output in fit.beta]).T  # path × p × K
    eta = x @ beta + fit.a0.T[:, None] + offset
    if problem.family == "multinomial":
        counts = y if y.ndim == 2 else y[:, None] == np.unique(y)
        w = w * counts.sum(axis=1)
        residuals = counts / counts.sum(axis=1, keepdims=True) - special.softmax(eta, axis=2)
    else:
        residuals = y - eta
    w = w / w.sum()

    def deviations(values):
        return np.sqrt(w @ (values - w @ values) ** 2)

    y_scales = deviations(y - offset) if options.get("standardize_response") else 1.0
    factors = np.array(options.get("penalty_factor", np.ones(x.shape[1])))
    factors[options.get("exclude", [])] = np.inf
    used = np.isfinite(factors) & (np.ptp(x, axis=0) > 0)
    factors[np.isinf(factors)] = 1
    scales = np.where(used & options.get("standardize", True), deviations(x), 1.0)[:, None]
    gradient = (x - options.get("intercept", True) * w @ x).T * w @ residuals / scales / y_scales

    b, alpha = beta * scales / y_scales, options.get("alpha", 1.0)
    penalty = np.multiply.outer(fit.lambda_, factors / factors.mean())[..., None]
    is_grouped = problem.family == "mgaussian" or options.get("type_multinomial") == "grouped"
    size = functools.partial(np.linalg.norm, axis=2, keepdims=True) if is_grouped else np.abs
    norms = size(b)
    pull = gradient - penalty * (alpha * b / np.where(norms > 0, norms, 1) + (1 - alpha) * b)
    for name, sign in (("lower_limits", -1), ("upper_limits", 1)):
        limit = np.reshape(options.get(name, sign * np.inf), (-1, 1))
        pull[np.isclose(beta, limit, rtol=1e-10, atol=0) & (sign * pull > 0)] = 0
    excess = size(pull) - alpha * penalty * (norms == 0)
    largest = np.sqrt(w @ (residuals[0] / y_scales) ** 2).max() * (deviations(x) / scales.T).max()
    return excess[:, used].max() / largest
