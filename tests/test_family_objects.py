"""Links and families against calculus."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from lassopath import families as f
from lassopath.families._links import LINKS

MU = np.array([[0.01, 0.3], [0.5, 0.95]])


class Quartic(f.Family):
    default_link = "log"

    def variance(self, mu):
        return mu**4

    def unit_deviance(self, y, mu):
        return (1 / y**2 + 2 * y / mu**3 - 3 / mu**2) / 3


FAMILIES = [
    f.Gaussian(),
    f.Binomial("probit"),
    f.QuasiBinomial(),
    f.Poisson(f.Power(0.3)),
    f.QuasiPoisson(),
    f.Gamma(),
    f.InverseGaussian(),
    f.NegativeBinomial(2),
    f.NegativeBinomial(1e14),
    *(f.Tweedie(power) for power in (0, 1, 1.5, 2, 2.5)),
    Quartic(),
]


@pytest.mark.parametrize("link", [*LINKS.values(), f.Power(1 / 3), f.Power(-0.5)], ids=repr)
def test_inverse_and_derivative(link):
    eta = link.link(MU)
    assert link.valid(eta)
    assert_allclose(link.inverse(eta), MU, rtol=1e-13)
    slope = (link.link(MU + 1e-7) - link.link(MU - 1e-7)) / 2e-7
    assert_allclose(link.derivative(eta) * slope, 1, rtol=1e-7)


@pytest.mark.parametrize("name", ["logit", "probit", "cauchit", "cloglog"])
def test_probabilities_stay_inside(name):
    eta = np.array([-1e20, -800, -40, 40, 800, 1e20])
    assert f.Binomial().valid_mean(LINKS[name].inverse(eta))
    assert (LINKS[name].derivative(eta) > 0).all()


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_deviance_is_the_integral_of_the_score(family):
    y = np.array([0.2, 0.7, 0.4])
    mu = np.array([0.6, 0.1, 0.4])
    integrals = [
        quad(lambda t, a=a: 2 * (a - t) / family.variance(np.float64(t)), m, a)[0]
        for a, m in zip(y, mu, strict=True)
    ]
    assert_allclose(family.unit_deviance(y, mu), integrals, rtol=1e-9, atol=1e-13)
    assert family.valid_mean(family.start(y, np.ones(3)))
    assert pickle.loads(pickle.dumps(family)) == family


@pytest.mark.parametrize(
    "family", [f.Binomial(), f.Poisson(), f.NegativeBinomial(3), f.Tweedie(1.3)], ids=repr
)
def test_zero_responses_are_limits(family):
    assert_allclose(family.unit_deviance(0 * MU, MU), family.unit_deviance(0 * MU + 1e-30, MU))
    assert family.valid_mean(family.start(np.zeros(2), np.ones(2)))
    assert not family.valid_mean(np.array([0.5, np.nan]))


def test_a_log_link_starts_although_y_has_zeros():
    assert f.Gaussian("log").start(np.array([0.0, 4]), np.ones(2)).tolist() == [2, 2]


def test_equality_and_repr():
    assert f.Gamma() == f.Gamma(link="inverse") != f.Gamma(link="log")
    assert f.Poisson() != f.QuasiPoisson() and f.Tweedie(1.2) != f.Tweedie(1.3)
    assert len({f.Poisson(f.Power(2)), f.Poisson(f.Power(2)), f.Poisson(f.Power(3))}) == 2
    assert repr(f.NegativeBinomial(2)) == "NegativeBinomial(theta=2.0, link='log')"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: f.Binomial("logti"), "Did you mean 'logit'"),
        (lambda: f.NegativeBinomial(0), "theta must be above 0"),
        (lambda: f.Tweedie(0.5), "0 or at least 1"),
        (lambda: f.Binomial().check(np.array([0, 2.0])), "from 0 to 1.*row 1"),
        (lambda: f.Tweedie(2.5).check(np.array([0.0])), "positive"),
    ],
)
def test_bad_families(make, message):
    with pytest.raises(ValueError, match=message):
        make()
