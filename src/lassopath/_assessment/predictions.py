"""Pairing a response with linear predictors, from a fit or as the user gives them."""

from typing import Any, NamedTuple

import numpy as np

from .._fit.fit import Fit
from .._input.arrays import as_floats
from .._input.checks import listing
from .._input.options import refuse_option
from .._input.response import Labels, Response, read_family, read_response
from .._input.tables import as_factor, read_columns, row_index
from .._selection.result import CVFit
from .._types import Floats
from ..families import Family


class Predictions(NamedTuple):
    """M models' linear predictors for the rows of a response, offset included."""

    eta: Floats  # M × K × n; it can be the user's array
    shape: tuple[int, ...]  # in which the user sees the M models
    response: Response
    fit: Fit | None = None

    def by_model(self, values: Floats) -> Any:
        """Return one number for each model: a float, or an array in the user's shape."""
        return values.reshape(self.shape) if self.shape else float(values[0])

    def nest(self, items: list[Any]) -> Any:
        """Return one object for each model: itself, or lists in the user's shape."""
        return np.fromiter(items, object, len(items)).reshape(self.shape).tolist()


def read_predictions(
    source: Any,
    newx: Any,
    newy: Any,
    family: object,
    weights: Any,
    options: dict[str, Any],
    default_family: str,
) -> Predictions:
    """Predict from a fit with the `options` of its `predict`, or check ready-made predictions."""
    if newy is None:
        raise TypeError("newy is missing. Give the response of the rows to assess, as newy=.")
    if not isinstance(source, (Fit, CVFit)):
        if newx is not None:
            raise ValueError("newx applies to a fit, but these are predictions. Leave it out.")
        if options:
            refuse_option(min(options), ["family", "newy"])
        family = read_family(default_family if family is None else family)
        return given_predictions(source, newy, family, weights, "The predictions", "newy")
    fit = source.glmnet_fit if isinstance(source, CVFit) else source
    if family is not None and read_family(family) != fit.family:
        raise ValueError(f"family={family!r} differs from the fit's, {fit.family!r}. Leave it out.")
    if "type" in options:
        refuse_option("type", ["s", "gamma", "newoffset", "exact"])
    if newx is None:
        raise TypeError("newx is missing. Give the rows at which the fit is to be assessed.")
    if options.get("exact") and fit.has_weights and "weights" not in options:
        raise ValueError(
            "exact=True needs the training weights, and here weights are those of the new rows. "
            "Pass the result of predict(newx, s, exact=True, ...) and family instead of the fit."
        )
    eta, shape = _by_model(source.predict(newx, **options), fit.family)
    response = read_response(
        newy,
        fit.family,
        eta.shape[2],
        weights=weights,
        index=row_index(newx),
        classes=fit.classes,
        argument="newy",
    )
    return Predictions(eta, shape, response, fit)


def given_predictions(
    predictions: Any, y: Any, family: str | Family, weights: Any, name: str, y_name: str
) -> Predictions:
    """Check linear predictors that are laid out as `Fit.predict` returns them."""
    values = as_floats(predictions, name)
    if values.ndim <= _has_outputs(family) or not values.size:
        wanted = "n × K or n × K × m" if _has_outputs(family) else "a vector or n × m"
        raise ValueError(f"{name} must be {wanted}, for m models, but the shape is {values.shape}.")
    eta, shape = _by_model(values, family)
    classes = _own_classes(y, family, eta.shape[1], y_name)
    index = row_index(predictions)
    response = read_response(
        y, family, eta.shape[2], weights=weights, index=index, classes=classes, argument=y_name
    )
    if len(response.y) != eta.shape[1]:
        raise ValueError(f"{name} have {eta.shape[1]} outputs, but {y_name} has {len(response.y)}.")
    return Predictions(eta, shape, response)


def _has_outputs(family: str | Family) -> bool:
    return family in ("multinomial", "mgaussian")


def _by_model(values: Floats, family: str | Family) -> tuple[Floats, tuple[int, ...]]:
    """Turn n (× K) × shape into M × K × n, and return the shape too."""
    if not _has_outputs(family):
        values = values[:, None]
    return values.reshape(*values.shape[:2], -1).T, values.shape[2:]


def _own_classes(y: Any, family: str | Family, n_outputs: int, argument: str) -> Labels | None:
    """Without a fit to name them, classes are ordered as a fit to y would order them."""
    if family not in ("binomial", "multinomial"):
        return None
    columns, _ = read_columns(y, argument)
    if len(columns) != 1:
        return None
    levels = as_factor(columns[0], argument).levels
    count = 2 if family == "binomial" else n_outputs
    if len(levels) == count:
        return levels
    if family == "binomial" and set(levels.tolist()) <= {0, 1}:
        return np.array([0, 1], levels.dtype)
    raise ValueError(
        f"The predictions are for {count} classes, but {argument} has {len(levels)} "
        f"({listing(levels)}). Pass the fit, which knows its classes."
    )
