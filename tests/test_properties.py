"""Ways of writing the same problem give the same answer, on seeded random problems."""

from dataclasses import dataclass, replace
from typing import Any

import examples
import numpy as np
import pytest
import scoring
from numpy.testing import assert_allclose
from optimality import slopes
from scipy import sparse

import lassopath as lp

pytestmark = pytest.mark.filterwarnings("ignore::lassopath.exceptions.DataWarning")
ROUNDING, PRECISE = 1e-9, 1e-6  # for the same steps, and for any steps to tol=1e-10


@dataclass(frozen=True)
class Problem:
    x: Any
    y: Any
    family: Any
    weights: Any
    offset: Any
    options: dict

    def rows(self, rows):
        names = ("x", "y", "weights", "offset")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def having(self, **options):
        return replace(self, options=self.options | options)

    def precise(self):
        return self.having(solver="precise", tol=1e-10)

    def solve(self, function=lp.glmnet):
        data = {"weights": self.weights, "offset": self.offset}
        return function(self.x, self.y, self.family, **data, **self.options)

    @property
    def accuracy(self):
        return PRECISE if "tol" in self.options else ROUNDING


def draw(family, solver, rng):
    """Return a tall or wide problem with some zeros in x, and random options."""
    n, p = rng.integers(50, 90), rng.choice([5, 14, 100])
    x, y, weights, offset = scoring.simulate(family, n, p, rng.integers(1000))
    x *= (rng.random(x.shape) < 0.7) * rng.uniform(0.5, 3, p)
    options = {"nlambda": 6, "lambda_min_ratio": 0.1, "alpha": rng.choice([1, 1, 0.5, 0.05])}
    optional = {"standardize": False, "exclude": [3]}
    if solver == "groups":
        options["groups"] = rng.permutation(p) % max(p // 3, 3)
        optional |= {"l1_share": 0.5}
    else:
        optional |= {"penalty_factor": np.r_[rng.uniform(0.5, 2, p - 1), 0], "upper_limits": 0.1}
        optional |= {"type_multinomial": "grouped"} if family == "multinomial" else {}
    optional |= {"cox_ties": "efron"} if family == "cox" else {"intercept": False}
    options |= {name: value for name, value in optional.items() if rng.random() < 0.3}
    problem = Problem(x, y, family, weights, offset * (rng.random() < 0.5), options)
    return problem if solver == "glmnet" else problem.precise()


@pytest.fixture(
    params=[(f, s) for f in examples.WITH_OBJECT for s in ("glmnet", "precise", "groups")],
    ids=lambda pair: "-".join(map(str, pair)),
)
def cases(request):
    """Problems that differ from test to test, each with the generator that drew it."""
    generators = np.random.default_rng(list(request.node.name.encode())).spawn(3)
    return [(draw(*request.param, rng), rng) for rng in generators]


def assert_same(problem, other, scales=1.0):
    """The columns of `other` are those of `problem` times `scales`."""
    fit, other_fit = problem.solve(), other.solve()
    assert fit.df[-1] > 0
    close = {"rtol": 0, "atol": problem.accuracy, "err_msg": str(problem.options)}
    assert_allclose(other_fit.lambda_ / fit.lambda_, 1, **close)
    assert_allclose(other_fit.dev_ratio, fit.dev_ratio, **close)
    assert_allclose(slopes(other_fit) * np.reshape(scales, (-1, 1)), slopes(fit), **close)


def test_reordering_rows(cases):
    for problem, rng in cases:
        assert_same(problem, problem.rows(rng.permutation(len(problem.x))))


def test_reordering_columns(cases):
    """R's steps follow the order of the columns, so only the optimum is free of it."""
    for problem, rng in cases:
        order = rng.permutation(problem.x.shape[1])
        by_column = problem.options.keys() & {"groups", "penalty_factor"}
        moved = {name: problem.options[name][order] for name in by_column}
        if "exclude" in problem.options:
            moved["exclude"] = order == 3
        other = replace(problem, x=problem.x[:, order]).having(**moved)
        fits = problem.precise().solve(), other.precise().solve()
        assert_allclose(slopes(fits[1]), slopes(fits[0])[:, order], atol=PRECISE)


def test_rescaling_columns(cases):
    for problem, rng in cases:
        problem = problem.having(standardize=True)
        scales = 10 ** rng.uniform(-6, 6, problem.x.shape[1])
        other = replace(problem, x=problem.x * scales)
        if "upper_limits" in problem.options:
            other = other.having(upper_limits=problem.options["upper_limits"] / scales)
        assert_same(problem, other, scales)


def test_shifting_columns(cases):
    for problem, rng in cases:
        problem = problem if problem.family == "cox" else problem.having(intercept=True)
        shifts = rng.uniform(-2000, 2000, problem.x.shape[1])
        assert_same(problem, replace(problem, x=problem.x + shifts))


def test_integer_weights_are_repeated_rows(cases):
    for problem, rng in cases:
        if problem.family == "cox":  # Efron's rule counts tied rows, and so do R's steps
            problem = problem.having(cox_ties="breslow").precise()
        counts = rng.integers(0, 4, len(problem.x))
        repeated = problem.rows(np.repeat(np.arange(len(counts)), counts))
        assert_same(replace(problem, weights=counts), replace(repeated, weights=None))


def test_sparse_is_dense(cases):
    for (problem, _), store in zip(
        cases, (sparse.csc_array, sparse.csr_array, sparse.coo_matrix), strict=True
    ):
        assert_same(problem, replace(problem, x=store(problem.x)))


@pytest.mark.parametrize("family", examples.WITH_OBJECT, ids=str)
@pytest.mark.parametrize("shape", [(60, 1500), (1500, 40)], ids=["wide", "tall"])
def test_one_thread_is_two(family, shape):
    """The shapes are large enough for threads to be used."""
    x, y, weights, offset = scoring.simulate(family, *shape)
    options = {"nlambda": 10, "lambda_min_ratio": 0.2, "nfolds": 3, "seed": 1}
    problem = Problem(x, y, family, weights, offset, options)
    for variant in (problem, problem.having(groups=np.arange(shape[1]) // 3)):
        one, two = (variant.having(n_jobs=count).solve(lp.cv_glmnet) for count in (1, 2))
        assert_allclose(two.cvm, one.cvm, rtol=ROUNDING)
        assert_allclose(two.glmnet_fit.coef(), one.glmnet_fit.coef(), atol=ROUNDING)
