"""`set.seed(1); cv.glmnet(x, y)` on real data."""

import numpy as np
import pytest
from scipy import sparse

import lassopath as lp
from lassopath.r import _gaps
from lassopath.r._call import Call
from parity import oracles
from parity.judge import judge


def assert_passes(problem):
    judgement = judge(problem)
    assert judgement.ok, str(judgement)


@pytest.mark.parametrize(
    ("name", "columns", "family"),
    [
        ("diabetes", "x", "gaussian"),
        ("diabetes", "x2", "gaussian"),
        ("boston", "x", "gaussian"),
        ("riboflavin", "x", "gaussian"),
        ("leukemia", "x", "binomial"),
        ("nmes", "x", "poisson"),
    ],
)
def test_dense(dataset, name, columns, family):
    data = dataset(name)
    assert_passes(Call(data[columns], data["y"], family, cv={"seed": 1}))


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("name", ["pbc", "lung"])
def test_survival(dataset, name, ties):
    data = dataset(name)
    assert_passes(Call(data["x"], lp.Surv(*data["y"].T), "cox", {"cox_ties": ties}, {"seed": 1}))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_sparse_text(dataset, family):
    data = dataset("we8there")
    parts = data["data"], data["indices"], data["indptr"]
    x = sparse.csc_array(parts, shape=tuple(data["shape"]))
    y = data["y"] if family == "gaussian" else data["y"] > 3
    assert_passes(Call(x, y, family, cv={"seed": 1, "nfolds": 3}))


def test_multinomial(dataset):
    """R's own path on these data is unstable past its 80th lambda."""
    data = dataset("dna")
    problem = Call(data["x"], data["y"], "multinomial", cv={"seed": 1, "nfolds": 3})
    ours, theirs = problem.solve(lp), oracles.reference(problem)
    curves = _gaps.curves(ours, theirs, problem.x)
    assert min(map(len, curves.values())) >= 80
    assert not _gaps.beyond({name: np.max(curve[:80]) for name, curve in curves.items()})
    assert ours.index_1se == theirs.index_1se
