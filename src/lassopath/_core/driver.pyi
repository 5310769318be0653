from lassopath._core.basis import Basis
from lassopath._core.loss import Loss
from lassopath._core.penalty import Penalty
from lassopath._core.record import Record
from lassopath._input.settings import Control
from lassopath._solve.schedule import Schedule
from lassopath._types import Floats, Indices

class Driver:
    record: Record
    top: float
    null_deviance: float
    unfinished: int
    separated: bool
    starts_null: bool
    def __init__(
        self, loss: Loss, penalty: Penalty, basis: Basis, schedule: Schedule, control: Control
    ) -> None: ...
    @property
    def passes(self) -> int: ...
    def start(self, intercepts: Floats, refine: bool) -> None: ...
    def start_cold(self, anchor: float, null_intercept: float, null_deviance: float) -> None: ...
    def find_top(self) -> None: ...
    def violations(
        self, lambdas: Floats, positions: Indices, values: Floats, intercepts: Floats
    ) -> Floats: ...
    def run(self) -> str: ...
