from typing import Any

from numpy.typing import NDArray

class Matrix:
    n: int
    p: int
    by_rows: bool
    def __init__(self, array: NDArray[Any]) -> None: ...
