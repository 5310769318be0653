"""The lasso, elastic net, group lasso and sparse additive models, with the digits of R's glmnet."""

from . import exceptions, families
from ._additive.splines import BSplineBasis, bspline_basis
from ._fit.fit import Fit
from ._fit.functions import big_glm, glmnet, relax_glmnet
from ._input.dummies import make_x
from ._input.survival import Surv

__all__ = [
    "BSplineBasis",
    "Fit",
    "Surv",
    "big_glm",
    "bspline_basis",
    "exceptions",
    "families",
    "glmnet",
    "make_x",
    "relax_glmnet",
]
