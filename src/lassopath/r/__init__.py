"""Working beside R: check a fit against R's glmnet, or open one that R saved."""

from ._compare import Comparison, compare
from ._saved import read_rds

__all__ = ["Comparison", "compare", "read_rds"]
