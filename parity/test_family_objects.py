"""Links and families against those of R's stats package, far into the tails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rpy2 import robjects

from lassopath import families
from lassopath.families._links import LINKS

POSITIVE = np.array([1e-200, 1e-20, 1e-3, 0.5, 2, 8.1, 8.2, 29.9, 30.1, 40, 600, 1e17])
MU = np.array([2.0**-40, 0.01, 0.3, 0.5, 0.9, 1 - 1e-9])  # R forms 1 − μ, which is exact at 2⁻⁴⁰


def call(function, *arrays):
    return np.asarray(function(*map(robjects.FloatVector, arrays)))


@pytest.mark.parametrize("name", [*LINKS, "power"])
def test_links(name):
    ours = LINKS.get(name, families.Power(1 / 3))
    theirs = robjects.r("power(1/3)" if name == "power" else f"make.link('{name}')")
    eta = POSITIVE if name in ("power", "1/mu^2") else np.r_[POSITIVE, -POSITIVE]
    with np.errstate(over="ignore", divide="ignore"):
        assert_allclose(ours.inverse(eta), call(theirs.rx2("linkinv"), eta), rtol=1e-13)
        assert_allclose(ours.derivative(eta), call(theirs.rx2("mu.eta"), eta), rtol=1e-13)
    assert_allclose(ours.link(MU), call(theirs.rx2("linkfun"), MU), rtol=1e-13, atol=1e-15)
    for value in (-1.0, 0.0, 1.0):
        assert ours.valid(np.array([value])) == call(theirs.rx2("valideta"), [value])[0]


@pytest.mark.parametrize(
    ("ours", "code", "y"),
    [
        (families.Gaussian(), "gaussian()", [-1, 0, 1, 2, 3, 4]),
        (families.Binomial(), "quasibinomial()", [0, 1, 0.5, 0, 1, 0.25]),
        (families.Poisson(), "poisson()", [0, 1, 5, 0, 2, 0.5]),
        (families.Gamma(), "Gamma()", [0.1, 1, 5, 3, 2, 0.5]),
        (families.InverseGaussian(), "inverse.gaussian()", [0.1, 1, 5, 3, 2, 0.5]),
    ],
)
def test_families(ours, code, y):
    theirs, y, weights = robjects.r(code), np.array(y, dtype=float), np.arange(1.0, 7)
    assert ours.link.name == theirs.rx2("link")[0]
    assert_allclose(ours.variance(MU), call(theirs.rx2("variance"), MU), rtol=1e-13)
    deviance = call(theirs.rx2("dev.resids"), y, MU, np.ones(6))
    assert_allclose(ours.unit_deviance(y, MU), deviance, rtol=1e-13)
    start = robjects.r(
        f"""function(y, weights) {{
            family <- {code}; nobs <- length(y); etastart <- start <- mustart <- NULL
            eval(family$initialize)
            mustart
        }}"""
    )
    assert_allclose(ours.start(y, weights), call(start, y, weights), rtol=1e-15)
