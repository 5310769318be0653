"""Small data sets, and the measures of prediction error written out from their definitions."""

import examples
import numpy as np
from scipy.special import softmax, xlogy

import lassopath as lp


def simulate(family, n=60, p=5, seed=0):
    """x, y with classes as numbers or with late entry and strata, weights and an offset."""
    x, y = examples.simulate(family, n, p, seed)
    rng = np.random.default_rng(seed + 1)
    if family == "cox":
        stop = np.ceil(y.stop / 5)
        start = np.floor(stop * rng.uniform(0, 0.6, n))
        y = lp.Surv(start, stop, y.event, strata=rng.choice(["a", "b"], n))
    elif family in ("binomial", "multinomial"):
        y = np.unique(y, return_inverse=True)[1]
    offset = rng.normal(size=(n, 3) if family in ("multinomial", "mgaussian") else n) / 4
    return x, y, rng.uniform(0.5, 2, n), offset


def losses(measure, family, y, eta):
    """Each row's loss under one model."""
    if family in ("binomial", "multinomial"):
        mu = softmax(np.column_stack([0 * eta, eta]) if family == "binomial" else eta, axis=1)
        if measure == "class":
            return (mu.argmax(axis=1) != y).astype(float)
        if measure == "deviance":
            return -2 * np.log(np.clip(mu[np.arange(len(y)), y], 1e-5, 1 - 1e-5))
        y = np.eye(mu.shape[1])[y]
    else:
        mu = eta if family in ("gaussian", "mgaussian") else np.exp(eta)
    if measure == "deviance" and family == "poisson":
        return 2 * (xlogy(y, y / mu) - y + mu)
    if measure == "deviance":  # Gamma
        return 2 * ((y - mu) / mu - np.log(y / mu))
    return (np.abs(y - mu) ** (2 if measure == "mse" else 1)).reshape(len(y), -1).sum(axis=1)


def at_risk(y):
    """Whether row j is at risk at the stop time of row i."""
    start = np.full(len(y), -1) if y.start is None else y.start
    strata = np.zeros(len(y)) if y.stratum is None else y.stratum
    return (start < y.stop[:, None]) & (y.stop >= y.stop[:, None]) & (strata == strata[:, None])


def concordance(y, eta, w):
    """The AUC or the C-index, from all pairs."""
    if isinstance(y, lp.Surv):
        pairs = y.event[:, None] & at_risk(y) & ((y.stop > y.stop[:, None]) | ~y.event)
    else:
        pairs = y[:, None] > y
    pairs = pairs * np.outer(w, w)
    return (pairs * (1 + np.sign(eta[:, None] - eta))).sum() / 2 / pairs.sum()


def cox_terms(y, eta, w, ties):
    """For each event: its row, the mean weight of its tie, S, and S in the saturated model."""
    risk, u = at_risk(y), w * np.exp(eta)
    for i in np.flatnonzero(y.event):
        tied = risk[i] & y.event & (y.stop == y.stop[i])
        f = tied[:i].sum() / tied.sum() if ties == "efron" else 0
        yield i, w[tied].mean(), u[risk[i]].sum() - f * u[tied].sum(), (1 - f) * w[tied].sum()


def cox_deviance(y, eta, w, ties="breslow"):
    terms = cox_terms(y, eta, w, ties)
    return 2 * sum(mass * np.log(s / saturated) - w[i] * eta[i] for i, mass, s, saturated in terms)
