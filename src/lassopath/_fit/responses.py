"""From linear predictors, M × K × n, to means and classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Floats
from ..families import Family


def mean_response(family: str | Family, eta: Floats) -> Floats:
    """Return means, probabilities or relative risks. It can overwrite `eta`."""
    if isinstance(family, Family):
        return family.link.inverse(eta)
    if family in ("gaussian", "mgaussian"):
        return eta
    if family == "multinomial":
        eta -= eta.max(axis=1, keepdims=True)
    elif family == "binomial":
        np.negative(eta, out=eta)
    with np.errstate(over="ignore"):
        np.exp(eta, out=eta)
    if family == "multinomial":
        eta /= eta.sum(axis=1, keepdims=True)
    elif family == "binomial":
        eta += 1
        np.reciprocal(eta, out=eta)
    return eta


def likeliest_class(family: str | Family, classes: NDArray[Any], eta: Floats) -> NDArray[Any]:
    """Return M × 1 × n labels. The first class wins a tie."""
    if family == "multinomial":
        return np.asarray(classes.take(eta.argmax(axis=1, keepdims=True)))
    second = family.link.inverse(eta) > 0.5 if isinstance(family, Family) else eta > 0
    return classes.take(second.view(np.uint8))
