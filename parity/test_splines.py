"""The B-spline basis against R's splines package."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rpy2 import robjects

from lassopath._additive.splines import BSplineBasis, bspline_basis
from lassopath.exceptions import DataWarning, OptionWarning

BS = robjects.r("function(...) suppressWarnings(splines::bs(...))")
PREDICT = robjects.r("function(basis, x) suppressWarnings(predict(basis, x))")
DESIGN = robjects.r("splines::splineDesign")
DEGREES = [1, 2, 3, 4, 5]
SHAPES = {
    "uniform": lambda rng, n: rng.uniform(-2.5, 2.5, n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "counts": lambda rng, n: rng.poisson(3, n).astype(float),
    "tied inside": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.4),
    "tied below": lambda rng, n: np.maximum(rng.normal(size=n), -0.3),
    "tied above": lambda rng, n: np.minimum(rng.normal(size=n), 0.3),
    "tied at both ends": lambda rng, n: np.clip(rng.normal(size=n), -0.4, 0.4),
    "missing": lambda rng, n: np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
}


def vector(values):
    return robjects.FloatVector(np.asarray(values, float))


def r_basis(x, boundary_knots=None, knots=None, **options):
    if knots is not None:
        options["knots"] = vector(knots)
    if boundary_knots is not None:
        options["Boundary.knots"] = vector(boundary_knots)
    return BS(vector(x), **options)


def matrix(value):
    return np.array(list(value)).reshape(tuple(value.do_slot("dim")), order="F")


def assert_same(ours, theirs):
    """To 1e-12, relative to a row's largest value where extrapolation takes that past 1."""
    theirs = matrix(theirs)
    theirs[np.isnan(theirs)] = np.nan  # R's NA is a signalling NaN
    assert ours.shape == theirs.shape
    size = np.fmax(np.abs(theirs).max(axis=1, keepdims=True), 1)
    assert_allclose(ours / size, theirs / size, rtol=0, atol=1e-12)


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("shape", SHAPES)
def test_quantile_knots_and_extrapolation(shape, degree):
    rng = np.random.default_rng(degree)
    for n, n_interior, intercept in [(40, 0, False), (101, 3, True), (700, 7, False)]:
        x = SHAPES[shape](rng, n)
        options = {"df": degree + intercept + n_interior, "degree": degree, "intercept": intercept}
        theirs, ours = r_basis(x, **options), BSplineBasis(x, **options)
        assert_allclose(ours.knots, list(theirs.do_slot("knots")), rtol=1e-15)
        assert_same(bspline_basis(x, **options), theirs)
        low, high = ours.boundary_knots
        new = np.r_[low + (high - low) * np.linspace(-0.5, 1.5, 41), ours.knots, low, high]
        assert_same(ours(new), PREDICT(theirs, vector(new)))


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"knots": [0.7, 0.2, 0.5]},
        {"knots": [0.5, 0.5, 0.25, 0.5], "df": 20},
        {"knots": [0, 0.5, 1], "intercept": True},
        {"knots": [0.4, 0.6], "boundary_knots": [0.9, 0.1]},
        {"df": 9, "boundary_knots": [0.2, 0.8]},
        {"df": 9, "boundary_knots": [-1, 3]},
    ],
    ids=str,
)
def test_given_knots(options, degree):
    x = np.linspace(0, 1, 41)
    assert_same(bspline_basis(x, degree=degree, **options), r_basis(x, degree=degree, **options))


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_interior", [1, 2, 3, 4, 7])
def test_all_knots_on_one_boundary(n_interior, sign, degree):
    x = sign * np.r_[np.zeros(50), 0.3, 0.5, 1]
    with pytest.warns(DataWarning, match="boundary"):
        ours = bspline_basis(x, degree + n_interior, degree=degree)
    assert_same(ours, r_basis(x, df=degree + n_interior, degree=degree))


def test_too_small_df():
    x = np.arange(9.0)
    with pytest.warns(OptionWarning, match="3 is used"):
        assert_same(bspline_basis(x, 2), r_basis(x, df=2))


def test_each_column_of_a_matrix():
    rng = np.random.default_rng(0)
    x = np.column_stack([draw(rng, 300) for draw in SHAPES.values()])
    for column, block in zip(x.T, np.hsplit(bspline_basis(x, 8), len(SHAPES)), strict=True):
        assert_same(block, r_basis(column, df=8))


def test_the_same_knots_tie_on_small_samples():
    rng = np.random.default_rng(1)
    for _ in range(300):
        x = np.r_[0, 0.5, rng.integers(0, 6, rng.integers(1, 40)) / 10]
        df = int(rng.integers(4, 14))
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            ours = BSplineBasis(x, df)
        theirs = r_basis(x, df=df)
        assert_array_equal(ours.knots, np.sort(list(theirs.do_slot("knots"))))
        assert_same(ours(x), theirs)


@pytest.mark.parametrize("degree", DEGREES)
def test_derivatives(degree):
    interior = [0.2, 0.5, 0.5, 0.6]
    x = np.linspace(0, 1, 20, endpoint=False)
    ours = BSplineBasis(x, knots=interior, degree=degree, intercept=True, boundary_knots=[0, 1])
    knots = vector([0] * (degree + 1) + interior + [1] * (degree + 1))
    for derivative in range(degree + 1):
        theirs = DESIGN(knots, vector(x), ord=degree + 1, derivs=derivative)
        assert_same(ours(x, derivative=derivative), theirs)
