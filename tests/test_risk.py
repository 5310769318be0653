"""The Cox partial likelihood against its definition, summed term by term on the log scale."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from lassopath._core.risk import RiskSets


def by_definition(start, stop, event, stratum, w, efron, eta):
    """The deviance, score, negative Hessian and log cumulative hazard at each stop time."""
    n = len(stop)
    start = np.full(n, -np.inf) if start is None else start
    stratum = np.zeros(n) if stratum is None else stratum
    deviance, score, hessian = 0.0, w * event, np.zeros((n, n))
    log_hazard = np.full(n, -np.inf)
    for s, t in set(zip(stratum[event & (w > 0)], stop[event & (w > 0)], strict=True)):
        at_risk = (stratum == s) & (start < t) & (t <= stop) & (w > 0)
        dying = at_risk & event & (stop == t)
        d, total = dying.sum(), w[dying].sum()
        for f in np.arange(d) / d * efron:
            share = (w * (1 - f * dying))[at_risk]
            log_sum = logsumexp(eta[at_risk], b=share)
            p = np.zeros(n)
            p[at_risk] = share * np.exp(eta[at_risk] - log_sum)
            deviance += 2 / d * (w[dying] @ (log_sum - eta[dying] - np.log(total * (1 - f))))
            score = score - total / d * p
            hessian += total / d * (np.diag(p) - np.outer(p, p))
            later = (stratum == s) & (stop >= t)
            log_hazard[later] = np.logaddexp(log_hazard[later], np.log(total / d) - log_sum)
    return deviance, score, hessian, log_hazard


def random_data(rng):
    n = rng.integers(1, 40)
    stop = rng.integers(1, rng.choice([4, 12, 1000]), n).astype(float)
    start = np.floor(stop * rng.random(n)) if rng.random() < 0.5 else None
    stratum = rng.integers(0, 4, n) if rng.random() < 0.5 else None
    weights = rng.exponential(size=n) * (rng.random(n) < 0.8)
    return start, stop, rng.random(n) < 0.7, stratum, weights


@pytest.mark.parametrize("efron", [False, True])
@pytest.mark.parametrize(("spread", "shift"), [(1, 0), (1, 2000), (6, 0), (30, 0), (600, -900)])
def test_matches_the_definition(efron, spread, shift):
    rng = np.random.default_rng(spread)
    for _ in range(25):
        data = random_data(rng)
        eta, v = shift + spread * rng.normal(size=len(data[1])), rng.normal(size=len(data[1]))
        deviance, score, hessian, log_hazard = by_definition(*data, efron, eta)
        sets = RiskSets(*data, efron)
        close = {"rtol": 1e-11, "atol": 1e-11}
        assert_allclose(sets.deviances(eta[None]), [deviance], **close)
        assert_allclose(sets.gradient(eta), [score, np.diag(hessian)], **close)
        assert_allclose(sets.hessian_times(eta, v), hessian @ v, **close)
        assert_allclose(sets.log_cumulative_hazard(eta), log_hazard, **close)


@pytest.mark.parametrize("huge", [15, 25, 40, 200, 5000])
def test_a_huge_risk_leaves_no_trace_outside_its_interval(huge):
    rng = np.random.default_rng(0)
    stop, start = np.arange(1.0, 31), np.zeros(30)
    start[14] = 12
    eta = rng.normal(size=30)
    eta[14] = huge
    data = start, stop, np.ones(30, bool), None, np.ones(30), False
    _, score, hessian, _ = by_definition(*data, eta)
    assert_allclose(RiskSets(*data).gradient(eta), [score, np.diag(hessian)], atol=1e-13)


@pytest.mark.parametrize("efron", [False, True])
def test_held_out_rows_are_deleted_rows(efron):
    rng = np.random.default_rng(3)
    for _ in range(30):
        data = random_data(rng)
        eta, kept = rng.normal(size=len(data[1])), rng.random(len(data[1])) < 0.7
        fold = RiskSets(*data, efron).reweighted(data[4], ~kept)
        alone = RiskSets(*(None if part is None else part[kept] for part in data), efron)
        result = np.array(fold.gradient(eta, exact=False))
        assert_allclose(result[:, kept], alone.gradient(eta[kept], exact=False), atol=1e-12)
        assert not result[:, ~kept].any()


def test_wrong_lengths_are_refused():
    sets = RiskSets(None, np.arange(3.0), np.ones(3), None, np.ones(3), False)
    with pytest.raises(ValueError, match="Expected 3 values"):
        sets.gradient(np.zeros(4))
