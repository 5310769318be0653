"""The solvers reach the optimum: by its conditions in plain NumPy, and by closed forms."""

import examples
import numpy as np
import pytest
import scoring
from numpy.testing import assert_allclose
from optimality import Conditions, slopes
from scipy import sparse

import lassopath as lp

pytestmark = pytest.mark.filterwarnings("error::lassopath.exceptions.ConvergenceWarning")
FAMILIES = pytest.mark.parametrize("family", examples.WITH_OBJECT, ids=str)
STORAGES = (np.asarray, sparse.csc_array)
GROUPS = list("abacbbdcaeee")  # of 3, 3, 2, 1 and 3 columns, out of order
SHORT = {"nlambda": 8, "lambda_min_ratio": 0.02}
PENALTIES = {
    "lasso": {},
    "net": {"alpha": 0.4, "standardize": False, "penalty_factor": [1, 0, 2] * 4},
    "ridge": {"alpha": 0, "lambda_min_ratio": 1e-4},
    "limits": {"lower_limits": -0.05, "upper_limits": 0.1},
    "group": {"groups": GROUPS},
    "group net": {"groups": GROUPS, "alpha": 0.5, "penalty_factor": [1, 2, 0, 1, 3]},
    "column": {"groups": GROUPS, "group_standardize": "column"},
    "none": {"groups": GROUPS, "group_standardize": "none", "alpha": 0.8},
    "sparse group": {"groups": GROUPS, "l1_share": 0.5, "penalty_factor": [1, 2, 0, 1, 3]},
    "sparse net": {"groups": GROUPS, "l1_share": 0.9, "alpha": 0.6, "standardize": False},
    "all l1": {"groups": GROUPS, "l1_share": 1},
}


def simulate(family, n=80, p=12):
    """Return x with zeros and unequal scales, y, and weights and an offset as options."""
    x, y, weights, offset = scoring.simulate(family, n, p)
    x = np.where(x > -0.3, x + 0.3, 0) * np.resize([1, 3, 0.5, 2, 1], p)
    return x, y, {"weights": weights, "offset": offset}


def assert_optimal(x, y, family, data, stores=STORAGES, tol=1e-6, **options):
    """Check the fit of each storage, and return the last."""
    options = SHORT | options
    conditions = Conditions(x, y, family, **data, **options)
    for store in stores:
        fit = lp.glmnet(store(x), y, family, solver="precise", tol=tol, **data, **options)
        assert len(fit.lambda_) >= 5 and fit.df[-1] > 0
        violations = conditions.violations(fit)
        assert violations.max() <= tol
        assert_allclose(fit.kkt_violation(store(x), y, **data), violations, rtol=1e-4, atol=1e-11)
    return fit


@FAMILIES
@pytest.mark.parametrize("penalty", PENALTIES)
def test_conditions_hold(family, penalty):
    x, y, data = simulate(family)
    assert_optimal(x, y, family, data, **PENALTIES[penalty])


@pytest.mark.parametrize("penalty", ["lasso", "group"])
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("multinomial", {"type_multinomial": "grouped"}),
        ("cox", {"cox_ties": "efron"}),
        *((family, {"intercept": False}) for family in examples.WITH_OBJECT if family != "cox"),
    ],
    ids=str,
)
def test_conditions_hold_with_the_options_of_a_family(family, options, penalty):
    x, y, data = simulate(family)
    assert_optimal(x, y, family, data, **options, **PENALTIES[penalty])


@FAMILIES
@pytest.mark.parametrize("tol", [1e-3, 1e-10])
def test_tol_is_met_without_weights_or_offset(family, tol):
    x, y, _ = simulate(family)
    assert_optimal(x, y, family, {}, tol=tol)
    assert_optimal(x, y, family, {}, tol=tol, groups=GROUPS)


@FAMILIES
@pytest.mark.parametrize("l1_share", [None, 0, 0.5], ids=["lasso", "group", "sparse group"])
@pytest.mark.parametrize("shape", [(70, 600), (1250, 40)], ids=["wide", "tall"])
def test_conditions_hold_where_shortcuts_apply(family, l1_share, shape):
    """Past 512 columns, screening is in 8 bits. Past 1200 rows, sweeps are batched.

    Hessian products are in 8 bits once the strong set has 30000 entries, as the tall ones do.
    """
    x, y, data = simulate(family, *shape)
    groups = {} if l1_share is None else {"groups": np.arange(shape[1]) // 5, "l1_share": l1_share}
    is_tall = shape[0] > shape[1]
    ratio = 0.005 if is_tall else 0.1
    fit = assert_optimal(x, y, family, data, [np.asarray], lambda_min_ratio=ratio, **groups)
    assert not is_tall or shape[0] * fit.df[-1] > 30000


@pytest.mark.parametrize("family", ["gaussian", "mgaussian", "binomial"])
def test_conditions_hold_with_more_active_columns_than_rows(family):
    x, y, data = simulate(family, 150, 600)
    for options in ({"alpha": 0.05}, {"groups": np.arange(600) // 10}):
        assert assert_optimal(x, y, family, data, **options).df[-1] > 30000 / 150


@FAMILIES
def test_kkt_violation_measures_a_fit_that_stops_short(family):
    x, y, data = simulate(family)
    fit = lp.glmnet(x, y, family, alpha=0.7, **data, **SHORT)
    violations = Conditions(x, y, family, alpha=0.7, **data).violations(fit)
    assert 1e-6 < violations.max() < 0.02
    assert_allclose(fit.kkt_violation(x, y, **data), violations, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "mgaussian", "binomial", "poisson"])
@pytest.mark.parametrize("shape", [(70, 600), (1250, 40)], ids=["wide", "tall"])
def test_the_default_solver_tends_to_the_optimum(family, shape):
    x, y, data = simulate(family, *shape)
    fit = lp.glmnet(x, y, family, thresh=1e-16, nlambda=6, lambda_min_ratio=0.1, **data)
    assert Conditions(x, y, family, **data).violations(fit).max() < 1e-6


def test_a_tol_that_cannot_be_met_warns():
    x, y, _ = simulate("binomial")
    with pytest.warns(lp.exceptions.ConvergenceWarning):
        lp.glmnet(x, y, "binomial", solver="precise", tol=1e-12, maxit=10)


@FAMILIES
@pytest.mark.parametrize("standardize", ["group", "column", "none"])
def test_groups_of_one_are_the_elastic_net(family, standardize):
    x, y, data = simulate(family)
    options = data | SHORT | {"alpha": 0.6, "tol": 1e-10, "penalty_factor": [1, 0, 2] * 4}
    if family == "multinomial":
        options["type_multinomial"] = "grouped"
    net = lp.glmnet(x, y, family, solver="precise", standardize=standardize != "none", **options)
    grouped = lp.glmnet(x, y, family, groups=range(12), group_standardize=standardize, **options)
    assert_allclose(grouped.lambda_, net.lambda_, rtol=1e-8)
    assert_allclose(grouped.coef(), net.coef(), atol=1e-7)


@FAMILIES
@pytest.mark.parametrize("penalty", ["group", "column", "none"])
def test_groups_enter_whole_from_just_below_the_first_lambda(family, penalty):
    x, y, data = simulate(family)
    options = data | PENALTIES[penalty]
    fit = lp.glmnet(x, y, family, **options, **SHORT)
    nonzero = slopes(fit) != 0
    shares = np.array([nonzero[:, np.equal(GROUPS, g)].mean(axis=(1, 2)) for g in "abcde"])
    assert set(shares.flat) == {0, 1} and not shares[:, 0].any()
    assert lp.glmnet(x, y, family, lambda_=0.999 * fit.lambda_[0], **options).df[0] > 0


@FAMILIES
def test_only_the_span_of_a_group_matters(family):
    """Group a is mixed, and gains a dependent column and a constant one."""
    x, y, data = simulate(family)
    members = np.equal(GROUPS, "a")
    mixed = x[:, members] @ np.random.default_rng(0).normal(size=(3, 4))
    other = np.column_stack([mixed, x[:, ~members]])
    labels = [*"aaaa", *np.compress(~members, GROUPS)]
    fit = assert_optimal(other, y, family, data, tol=1e-10, groups=labels)
    options = data | SHORT | {"tol": 1e-10}
    plain = lp.glmnet(x, y, family, groups=GROUPS, **options)
    assert_allclose(fit.lambda_, plain.lambda_, rtol=1e-8)
    new = {"newoffset": data["offset"]}
    assert_allclose(fit.predict(other, **new), plain.predict(x, **new), atol=1e-7)

    padded = np.column_stack([other, np.full(len(x), 2.0)])
    beta = slopes(lp.glmnet(padded, y, family, groups=[*labels, "a"], **options))
    assert not beta[:, -1].any()
    assert_allclose(beta[:, :-1], slopes(fit), atol=1e-7)


@pytest.mark.parametrize("standardize", ["group", "column", "none"])
def test_copies_within_a_group_share_their_coefficient(standardize):
    x, y, data = simulate("binomial")
    x[:, 2] = x[:, 0]
    options = {"groups": GROUPS, "group_standardize": standardize}
    beta = assert_optimal(x, y, "binomial", data, tol=1e-10, **options).beta.toarray()
    assert beta[0].any()
    assert_allclose(beta[0], beta[2], atol=1e-7)


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize("alpha", [1, 0.3])
@pytest.mark.parametrize(("size", "l1_share"), [(1, 0), (3, 0), (3, 0.4)])
def test_orthonormal_columns_are_thresholded(store, alpha, size, l1_share):
    x, y, _ = simulate("gaussian")
    x = np.linalg.qr(x - x.mean(axis=0))[0] * np.sqrt(len(x))
    groups = {"groups": np.arange(12) // size, "l1_share": l1_share} if size > 1 else {}
    fit = lp.glmnet(store(x), y, alpha=alpha, solver="precise", tol=1e-11, **groups, **SHORT)

    level, least_squares = fit.lambda_[:, None, None], (x.T @ y / len(y)).reshape(-1, size)
    soft = least_squares - least_squares.clip(-level * alpha * l1_share, level * alpha * l1_share)
    norms = np.linalg.norm(soft, axis=2, keepdims=True).clip(1e-300)
    kept = (1 - level * np.sqrt(size) * alpha * (1 - l1_share) / norms).clip(0)
    expected = kept * soft / (1 + level * np.sqrt(size) * (1 - alpha) / y.std())
    assert_allclose(fit.beta.toarray().T, expected.reshape(-1, 12), atol=1e-10)


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize("shape", [(80, 12), (30, 60)], ids=["tall", "wide"])
@pytest.mark.parametrize("family", ["gaussian", "mgaussian", lp.families.Gaussian()], ids=str)
def test_ridge_solves_its_linear_system(family, shape, store):
    x, y, _ = simulate("mgaussian" if family == "mgaussian" else "gaussian", *shape)
    fit = lp.glmnet(store(x), y, family, alpha=0, lambda_=[3, 0.1], solver="precise", tol=1e-11)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    for s in fit.lambda_:
        ridge = len(x) * s / (y.std() if family == "gaussian" else 1)
        b = np.linalg.solve(z.T @ z + ridge * np.eye(shape[1]), z.T @ y)
        assert_allclose(fit.predict(x, s), y.mean(axis=0) + z @ b, atol=1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0.5}, {"groups": np.arange(100) // 4}], ids=["lasso", "net", "group"]
)
def test_a_shift_of_all_classes_does_not_cost_accuracy(options):
    """The multinomial loss is flat along such a shift, where rough Newton steps can go far."""
    x, y, data = simulate("multinomial", 400, 100)
    assert_optimal(x, y, "multinomial", data, [np.asarray], lambda_min_ratio=0.005, **options)
