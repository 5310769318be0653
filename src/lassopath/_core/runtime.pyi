from collections.abc import Callable

class Stop:
    requested: bool

class Watch:
    def __init__(
        self, stop: Stop | None = None, report: Callable[[float], object] | None = None
    ) -> None: ...
