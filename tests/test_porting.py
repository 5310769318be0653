"""The tables of docs/porting.md are true. parity/test_porting.py runs their R cells."""

import re
from pathlib import Path

import numpy as np
import pytest
from examples import simulate
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn import linear_model

import lassopath as lp

PAGE = Path(__file__).parents[1] / "docs" / "porting.md"
N, LAMBDA = 90, 0.05
TIGHT = {"tol": 1e-12, "max_iter": 10000}


def test_the_python_cells_run():
    text, namespace = PAGE.read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], namespace)
    cells = re.findall(r"^\| `[^`]+` \| `([^`]+)` \|$", text, re.MULTILINE)
    assert len(cells) > 40
    for cell in cells:
        exec(cell, namespace)
    pyplot.close("all")


def fitted(family, alpha, standardize=False):
    """Return x, y and the coefficients at LAMBDA, intercept first."""
    x, y = simulate(family, N)
    x *= np.arange(1, 7) / 3
    options = {"alpha": alpha, "standardize": standardize, "solver": "precise", "tol": 1e-11}
    return x, y, lp.glmnet(x, y, family, lambda_=LAMBDA, **options).coef(LAMBDA)


def elastic_net(alpha, s_y):
    a = LAMBDA * alpha + LAMBDA * (1 - alpha) / s_y
    return linear_model.ElasticNet(alpha=a, l1_ratio=LAMBDA * alpha / a, **TIGHT)


def logistic(alpha, s_y):
    model = linear_model.LogisticRegression(l1_ratio=alpha, solver="saga")
    strength = {"alpha": N * LAMBDA} if hasattr(model, "alpha") else {"C": 1 / (N * LAMBDA)}
    if model.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
        model.set_params(penalty="elasticnet")
    return model.set_params(random_state=0, **strength, **TIGHT)


@pytest.mark.parametrize(
    ("family", "alpha", "make"),
    [
        ("gaussian", 1, lambda _, s_y: linear_model.Lasso(LAMBDA, **TIGHT)),
        ("gaussian", 0, lambda _, s_y: linear_model.Ridge(N * LAMBDA / s_y)),
        ("gaussian", 0.3, elastic_net),
        (
            "mgaussian",
            0.3,
            lambda a, _: linear_model.MultiTaskElasticNet(LAMBDA, l1_ratio=a, **TIGHT),
        ),
        ("binomial", 0.3, logistic),
        ("multinomial", 0.3, logistic),
        ("poisson", 0, lambda *_: linear_model.PoissonRegressor(alpha=LAMBDA, **TIGHT)),
    ],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_conversions_to_scikit_learn(family, alpha, make, standardize):
    x, y, coef = fitted(family, alpha, standardize)
    scales = x.std(axis=0) if standardize else 1
    model = make(alpha, y.std() if family == "gaussian" else None).fit(x / scales, y)
    assert_allclose(np.squeeze(model.coef_ / scales).T, coef[1:], atol=1e-6)


@pytest.mark.parametrize("alpha", [0, 1])
def test_conversions_to_the_textbook_form(alpha):
    x, y, coef = fitted("gaussian", alpha)
    strength = 2 * LAMBDA if alpha else LAMBDA / y.std()

    def objective(beta):
        penalty = np.abs(beta).sum() if alpha else beta @ beta
        return np.var(y - x @ beta) + strength * penalty

    steps = 1e-5 * np.vstack([np.eye(6), -np.eye(6)])
    assert min(objective(coef[1:] + step) for step in steps) > objective(coef[1:])
