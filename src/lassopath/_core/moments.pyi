from lassopath._core.matrix import Matrix
from lassopath._core.runtime import Watch
from lassopath._types import Floats, Indices

def column_moments(
    x: Matrix, index: Indices | None, weights: Floats, watch: Watch
) -> tuple[Floats, Floats]: ...
def cross_products(
    x: Matrix, y: Matrix, index: Indices | None, weights: Floats, one_thread: bool, watch: Watch
) -> tuple[Floats, Floats, Floats]: ...
