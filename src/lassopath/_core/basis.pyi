from lassopath._core.loss import Loss
from lassopath._types import Indices

class Basis:
    rank: Indices | None
    def __init__(
        self, outputs: int, starts: Indices | None = None, loss: Loss | None = None
    ) -> None: ...
