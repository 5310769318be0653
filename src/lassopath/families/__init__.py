"""Families and links for generalised linear models, to pass as ``family=``."""

from ._distributions import (
    Binomial,
    Family,
    Gamma,
    Gaussian,
    InverseGaussian,
    NegativeBinomial,
    Poisson,
    QuasiBinomial,
    QuasiPoisson,
    Tweedie,
)
from ._links import Link, Power

__all__ = [
    "Binomial",
    "Family",
    "Gamma",
    "Gaussian",
    "InverseGaussian",
    "Link",
    "NegativeBinomial",
    "Poisson",
    "Power",
    "QuasiBinomial",
    "QuasiPoisson",
    "Tweedie",
]
