from lassopath._solve.scaling import Scaling
from lassopath._types import Floats, Indices

class Record:
    count: int
    def unscale(
        self, scaling: Scaling, y_center: Floats, y_scale: Floats
    ) -> tuple[Floats, Indices, Floats, Floats, Floats]: ...
