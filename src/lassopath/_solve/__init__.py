"""From a checked problem to a path: standardising, the choice of loss, and the compiled driver."""

from .predictors import linear_predictors
from .solver import Outcome
from .source import Source
from .threads import Threads

__all__ = ["Outcome", "Source", "Threads", "linear_predictors"]
