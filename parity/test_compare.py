"""`lassopath.r.compare`: it passes on right answers, fails on wrong ones, and names each cause."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import lassopath as lp
from lassopath.r import compare
from parity import problems
from parity.script import r

QUICK = {"nlambda": 15, "nfolds": 3, "seed": 1}


def data(kind="gaussian"):
    problem = problems.plain(kind, 0)
    return problem.x - problem.x.mean(axis=0), problem.y, problem.family


@pytest.mark.parametrize(
    "options", [{}, QUICK, QUICK | {"relax": True}], ids=["path", "cv", "relax"]
)
@pytest.mark.parametrize("kind", [*problems.BUILT_IN, "gamma-log"])
def test_each_family_agrees(kind, options, capsys):
    comparison = compare(*data(kind), **options)
    assert comparison.ok
    assert not comparison.notes
    verdict = capsys.readouterr().out
    assert verdict.startswith("Agrees with glmnet 5")
    for row in ("path length", "lambdas", "coefficients"):
        assert row in verdict
    for row in ("cvm", "lambda_min", "lambda_1se"):
        assert (row in verdict) == bool(options)


@pytest.mark.parametrize("field", ["values", "lambda_", "dev_ratio"])
@pytest.mark.parametrize("kind", problems.BUILT_IN)
def test_a_perturbed_path_fails(kind, field, monkeypatch, capsys):
    def perturbed(*arguments, glmnet=lp.glmnet, **options):
        fit = glmnet(*arguments, **options)
        path = dataclasses.replace(fit.path, **{field: getattr(fit.path, field) * (1 + 1e-6)})
        return dataclasses.replace(fit, path=path)

    monkeypatch.setattr(lp, "glmnet", perturbed)
    assert not compare(*data(kind), nlambda=10).ok
    assert capsys.readouterr().out.startswith("DIFFERENT")


@pytest.mark.parametrize("field", ["cvm", "cvsd", "index_1se"])
def test_a_perturbed_cross_validation_fails(field, monkeypatch):
    def perturbed(*arguments, cv_glmnet=lp.cv_glmnet, **options):
        cv = cv_glmnet(*arguments, **options)
        value = getattr(cv, field)
        return dataclasses.replace(cv, **{field: value - (1e-6 if np.ndim(value) else 1)})

    monkeypatch.setattr(lp, "cv_glmnet", perturbed)
    assert list(compare(*data(), **QUICK).unexplained) == [field]


def test_names_and_labels_are_only_data():
    x, y, _ = data("binomial")
    names = ["a'); touched <- TRUE; ('", 'b"', "`c`", "größe", *"efgh"]
    labels = np.where(y == y[0], "touched <- TRUE", "B")
    options = {"exclude": [names[1]], "penalty_factor": {names[0]: 0}, "upper_limits": {"e": 0.1}}
    assert compare(pd.DataFrame(x, columns=names), labels, "binomial", **options, **QUICK).ok
    assert not r("exists('touched')")[0]


@pytest.mark.parametrize(
    "options",
    [
        {"cv": True},
        {"seed": np.random.default_rng(0)},
        {"foldid": np.resize(["b", "a", "c"], 150)},
        {"seed": 1, "exclude": lambda x, y, weights: np.argsort(np.abs(y @ x))[:3]},
        {"weights": pd.Series(np.arange(150.0)), "offset": list(np.linspace(0, 1, 150))},
    ],
    ids=["unseeded", "generator", "labels", "exclude function", "series and list"],
)
def test_forms_of_options(options):
    x, y, _ = data()
    for store in (np.float32, sparse.coo_array):
        assert compare(store(x), y, nlambda=10, **options).ok


def test_r_is_left_as_it_was():
    state = "set.seed(5); before <- list(.Random.seed, glmnet.control(), ls()); NULL"
    r(state)
    r(state)
    compare(*data(), lower_limits=0, control={"fdev": 0.01}, **QUICK)
    assert r("identical(before, list(.Random.seed, glmnet.control(), ls()))")[0]


def moved(x, column, values):
    x = x.copy()
    x[:, column] = values
    return x


def rare_class():
    """Seed 2 puts all four cases in one fold of three."""
    x, _, _ = data()
    folds = r("set.seed(2); sample(rep(1:3, length = 150))")
    return x, np.isin(np.arange(150), np.flatnonzero(folds == 1)[:4]), "binomial"


X, Y, _ = data()
COX_X, TIMES, _ = data("cox")
TIED = lp.Surv(np.ceil(TIMES.stop * 3), TIMES.event)
DEPARTURES = {
    "does not centre": ((COX_X + 100, TIMES, "cox"), {}),
    "Efron": ((COX_X, TIED, "cox"), QUICK | {"cox_ties": "efron"}),
    "C-index": ((COX_X, TIED, "cox"), QUICK | {"type_measure": "C", "offset": Y / Y.std()}),
    "lambda = 0": ((X, Y), QUICK | {"lambda_": [0.1, 0.0]}),
    "for constant": ((moved(X, 2, 1.0), Y), {"intercept": False}),
    "null deviance": (data("mgaussian"), {"intercept": False}),
    "misses the optimum": (data("mgaussian"), {"upper_limits": 0.1, "lower_limits": -0.1}),
    "one or two points": ((X, Y), QUICK | {"nlambda": 2}),
    "ignores dfmax": (data("gamma-log"), {"dfmax": 2}),
}


@pytest.mark.parametrize("note", DEPARTURES)
def test_deliberate_differences_are_named(note):
    arguments, options = DEPARTURES[note]
    comparison = compare(*arguments, **options)
    assert comparison.ok
    assert note in " ".join(comparison.notes)


def test_folds_without_a_class():
    comparison = compare(*rare_class(), nfolds=3, seed=2, nlambda=5, lambda_min_ratio=0.3)
    assert comparison.ok
    assert "stratified" in comparison.notes[0]


def test_what_r_refuses_is_not_agreement():
    comparison = compare(X[:, :1], Y)
    assert not comparison.ok
    assert "2 or more columns" in str(comparison)


@pytest.mark.parametrize(
    "options",
    [{"groups": np.arange(8) // 2}, {"solver": "precise"}, {"adaptive": True}, {"alpha": [0, 1]}],
    ids=lambda options: next(iter(options)),
)
def test_options_that_r_lacks(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        compare(X, Y, **options)
