"""Estimators for scikit-learn's pipelines, searches and scoring."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "lassopath.sklearn needs scikit-learn. Run: pip install scikit-learn", name="sklearn"
    )

from ._estimators import (
    AdditiveClassifier,
    AdditiveRegressor,
    GlmnetClassifier,
    GlmnetCox,
    GlmnetRegressor,
)

__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "GlmnetClassifier",
    "GlmnetCox",
    "GlmnetRegressor",
]
