from lassopath._core.runtime import Watch
from lassopath._solve.scaling import Scaling
from lassopath._types import Floats

class Loss:
    watch: Watch

class MomentLoss(Loss):
    def __init__(
        self, cross: Floats, scaling: Scaling, gradient: Floats, deviance: float, watch: Watch
    ) -> None: ...
